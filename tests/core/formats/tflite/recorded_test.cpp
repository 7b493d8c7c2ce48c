#include <gmock/gmock.h>

#include <cstdlib>

#include "base/text.h"
#include "core/formats/rule_cases.h"
#include "formats/formats.h"
#include "runner/session.h"
#include "support/testing.h"

// Compares every rule with what the real interpreter gave. tools/record/tflite_ops makes the recording.
namespace opscope {
namespace {

const ModelPtr& recording() {
  static const char* const other = std::getenv("OPSCOPE_TFLITE_RECORDING");
  static const ModelPtr model =
      openModel(other != nullptr ? other : test::testFile("core/formats/tflite/recorded.tflite"));
  return model;
}

struct Case {
  explicit Case(GraphId id) : id(id), graph(recording()->graphs[id]) {}

  double tolerance() const { return stored(0).at(0); }
  Tensor input(size_t index) const { return stored(1 + index); }
  Tensor expected(size_t index) const { return stored(1 + graph.inputs.size() + index); }
  Tensor stored(size_t index) const { return graph.values[index].weight->load(); }

  RunOptions options() const {
    RunOptions options{.root = id};
    for (size_t i = 0; i < graph.inputs.size(); ++i) options.feeds[{{id}, graph.inputs[i]}] = input(i);
    return options;
  }

  std::vector<Tensor> run() const {
    std::vector<TensorRef> outputs;
    outputs.reserve(graph.outputs.size());
    for (const ValueId output : graph.outputs) outputs.push_back({{id}, output});
    return Session(recording(), options()).run(outputs);
  }

  GraphId id;
  const Graph& graph;
};

const std::map<std::string, GraphId>& caseGraphs() {
  static const auto cases = [] {
    std::map<std::string, GraphId> all;
    for (GraphId id = 0; id < std::ssize(recording()->graphs); ++id) {
      const Graph& graph = recording()->graphs[id];
      if (graph.values[0].name == "tolerance" && !all.emplace(graph.name, id).second)
        malformed("two cases are named {}", graph.name);
    }
    return all;
  }();
  return cases;
}

Tensor comparable(const Tensor& tensor) {
  if (tensor.dtype() != DType::Complex64) return tensor;
  Ints shape = tensor.shape();
  shape.push_back(2);
  return Tensor::fromBytes(DType::Float32, shape, tensor.bytes());
}

using TfliteCase = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, TfliteCase, testing::ValuesIn(test::keysOf(caseGraphs())), test::nameOfCase);

TEST_P(TfliteCase, GivesTheInterpretersResults) {
  const Case recorded(caseGraphs().at(GetParam()));
  const std::vector<Tensor> results = recorded.run();
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor expected = comparable(recorded.expected(i));
    const double relative = isFloat(expected.dtype()) ? 1e-5 : 0;
    EXPECT_TRUE(test::isClose(comparable(results[i]), expected, relative, recorded.tolerance()))
        << "output " << i;
  }
}

// Inputs of three or more axes have a dynamic first one.
TEST_P(TfliteCase, InfersShapesThatTheResultsHave) {
  const Case recorded(caseGraphs().at(GetParam()));
  const Inference inference = inferShapes(*recording(), recorded.id);
  for (const auto& refusal : inference.refusals) ADD_FAILURE() << refusal.second;
  for (size_t i = 0; i < recorded.graph.outputs.size(); ++i) {
    const TensorType& inferred = inference.types[recorded.graph.outputs[i]];
    const Tensor expected = recorded.expected(i);
    bool fits = inferred.dtype == expected.dtype() && inferred.shape &&
                std::ssize(*inferred.shape) == expected.rank();
    for (int axis = 0; fits && axis < expected.rank(); ++axis) {
      fits = !(*inferred.shape)[axis].differsFrom(expected.shape()[axis]);
    }
    EXPECT_TRUE(fits) << inferred.toString() << " for " << expected.type().toString();
  }
}

TEST(TfliteRecorded, SaysWhereTfliteHasNoFixedResult) {
  // The notes of a case, with one of its inputs filled anew.
  const auto notes = [](const std::string& name, size_t input = 0, std::optional<double> fill = {}) {
    const Case recorded(caseGraphs().at(name));
    RunOptions options = recorded.options();
    Tensor& fed = options.feeds.at({{recorded.id}, recorded.graph.inputs[input]});
    if (fill) fed = Tensor::fromDoubles(fed.dtype(), fed.shape(), std::vector(fed.size(), *fill));
    Session session(recording(), options);
    session.run({{{recorded.id}, recorded.graph.outputs[0]}});
    return joined(summarizeNotes(session.notes()), "\n");
  };
  EXPECT_THAT(notes("SUM_int8_0"), testing::HasSubstr("optimized kernel"));
  EXPECT_THAT(notes("MUL_int16_1"), testing::HasSubstr("scale is 0"));
  EXPECT_THAT(notes("SOFTMAX_int16_1"), testing::HasSubstr("overflows"));
  EXPECT_EQ(notes("SOFTMAX_int16_1", 0, -5), "");
  EXPECT_EQ(notes("RSQRT_int16_0"), "");
  EXPECT_THAT(notes("RSQRT_int16_0", 0, -1), testing::HasSubstr("TFLite would stop"));
  EXPECT_EQ(notes("DIV_int8_0"), "");
  EXPECT_THAT(notes("DIV_int16_0", 1, 0), testing::HasSubstr("undefined"));
}

TEST(TfliteRecorded, CoversEveryRule) {
  test::OpCoverage coverage;
  coverage.add(*recording());
  EXPECT_THAT(coverage.rulesWithoutCase("tflite"), testing::IsEmpty());
}

}  // namespace
}  // namespace opscope
