#include <gmock/gmock.h>

#include <filesystem>

#include "core/formats/rule_cases.h"
#include "formats/formats.h"
#include "runner/session.h"
#include "support/shape_checks.h"
#include "support/testing.h"
#include "tensor/npy.h"

// Compares every rule with what eager PyTorch gave. tools/record/pytorch_ops makes the recordings.
namespace opscope {
namespace {

const std::string recordings = test::testFile("core/formats/pt2/recorded");

std::vector<std::string> programNames() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(recordings)) {
    if (entry.path().extension() == ".pt2") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

// A family's cases as one program. NAME.core.pt2 is NAME.pt2 decomposed, and shares its tensors.
struct Recording {
  explicit Recording(const std::string& name) : model(openModel(recordings + "/" + name + ".pt2")) {
    const Graph& graph = model->graphs[0];
    for (auto& [key, tensor] : readNpz(recordings + "/" + name.substr(0, name.find('.')) + ".npz")) {
      if (key.starts_with("out ")) expected.emplace_back(key.substr(4), tensor);
      for (const ValueId input : graph.inputs) {
        if (key == "in " + graph.values[input].name.substr(2)) options.feeds[{{}, input}] = tensor;
      }
    }
    for (const ValueId output : graph.outputs) outputs.push_back({{}, output});
  }

  ModelPtr model;
  RunOptions options;
  std::vector<TensorRef> outputs;
  NamedTensors expected;
};

// numpy has no bfloat16, and isClose takes no complex numbers.
Tensor asRecorded(const Tensor& tensor) {
  if (tensor.dtype() == DType::BFloat16) return parseNpy(asBytes(encodeNpy(tensor)));
  if (tensor.dtype() != DType::Complex64) return tensor;
  Ints shape = tensor.shape();
  shape.push_back(2);
  return Tensor::fromBytes(DType::Float32, shape, tensor.bytes());
}

// One step of a narrow float, and a few of a wide one.
double toleranceOf(DType dtype) {
  if (dtype == DType::BFloat16) return 1.0 / 128;
  return dtype == DType::Float16 ? 1.0 / 1024 : isFloat(dtype) || isComplex(dtype) ? 1e-5 : 0;
}

using Pt2Family = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, Pt2Family, testing::ValuesIn(programNames()), test::nameOfCase);

TEST_P(Pt2Family, GivesPyTorchsResults) {
  const Recording recorded(GetParam());
  ASSERT_EQ(recorded.outputs.size(), recorded.expected.size());
  const std::vector<TensorResult> results =
      Session(recorded.model, recorded.options).tryRun(recorded.outputs);
  for (size_t i = 0; i < results.size(); ++i) {
    const auto& [code, expected] = recorded.expected[i];
    if (results[i].error) {
      ADD_FAILURE() << code << ": " << results[i].error->what();
      continue;
    }
    const double tolerance = toleranceOf(results[i].tensor.dtype());
    EXPECT_TRUE(test::isClose(asRecorded(results[i].tensor), asRecorded(expected), tolerance,
                              std::min(tolerance, 1e-5)))
        << code;
  }
}

TEST_P(Pt2Family, InfersShapesThatTheResultsHave) {
  const Recording recorded(GetParam());
  const Inference inference = inferShapes(*recorded.model, 0);
  for (const auto& refusal : inference.refusals) ADD_FAILURE() << refusal.second;
  ASSERT_EQ(recorded.outputs.size(), recorded.expected.size());
  for (size_t i = 0; i < recorded.outputs.size(); ++i) {
    TensorType inferred = inference.types[recorded.outputs[i].value];
    const auto& [code, expected] = recorded.expected[i];
    if (inferred.dtype == DType::BFloat16) inferred.dtype = DType::Float32;
    EXPECT_TRUE(inferred.shape && !test::contradicts(inferred, expected, {}))
        << code << ": " << inferred.toString() << " for " << expected.type().toString();
  }
}

TEST(Pt2Recorded, CoversEveryRule) {
  test::OpCoverage coverage;
  for (const std::string& name : programNames()) {
    const Recording recorded(name);
    for (const Graph& graph : recorded.model->graphs) {
      for (const Node& node : graph.nodes) {
        // An op and its form that works in place share one rule.
        coverage.add(node.domain, node.op);
        coverage.add(node.domain,
                     node.op.ends_with('_') ? node.op.substr(0, node.op.size() - 1) : node.op + "_");
      }
    }
  }
  // The PyTorch that made the recordings folds these away. Earlier releases write them.
  EXPECT_THAT(coverage.rulesWithoutCase("pt2"),
              testing::ElementsAre("python.sym_int", "sym_constrain_range", "sym_constrain_range_for_size",
                                   "sym_numel"));
}

}  // namespace
}  // namespace opscope
