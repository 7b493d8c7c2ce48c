#include <gmock/gmock.h>

#include <cmath>

#include "analysis/diff/wording.h"
#include "comparing.h"
#include "support/testing.h"
#include "support/text_graph.h"
#include "tensor/npy.h"

// What `diff` promises of outputs, inputs, dumps and causes.
namespace opscope::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

std::string dense(OnnxGraph& graph, const std::string& name, const std::string& x, uint64_t seed,
                  double scale = 1) {
  std::vector<double> values = seededValues(64, seed);
  for (double& value : values) value *= scale;
  return graph.node(name, "MatMul", {x, graph.constant(name + "/w", {8, 8}, values)});
}

// x, of the shape, goes through what `build` adds, and the result of that is the output.
ModelPtr modelWith(const std::function<std::string(OnnxGraph&)>& build, const Ints& shape = {8, 8}) {
  OnnxGraph graph;
  graph.input("x", shape);
  graph.output(build(graph));
  return modelOf(graph);
}

std::string verdictOn(const ModelPtr& a, const ModelPtr& b, const Policy& policy = {}) {
  ComparisonRequest request = requestOf(a, b);
  request.policy = policy;
  const Comparison comparison = compare(request);
  return nameOf(comparison.verdict) +
         (comparison.firstDivergence ? " at " + qualifiedName(*a, comparison.firstDivergence->a) : "");
}

std::vector<std::string> causesOf(const ModelPtr& a, const ModelPtr& b) {
  return compare(requestOf(a, b)).firstDivergence.value().causes;
}

ModelPtr twoHeads(const std::string& first, const std::string& second) {
  OnnxGraph graph;
  graph.input("x", {8, 8});
  graph.output(dense(graph, first, "x", 1));
  graph.output(dense(graph, second, "x", 2));
  return modelOf(graph);
}

TEST(Verdicts, OnlyAConvertersNumberingYieldsToValues) {
  EXPECT_THAT(causesOf(twoHeads("boxes", "scores"), twoHeads("scores", "boxes")),
              testing::Not(testing::IsEmpty()));
  EXPECT_EQ(verdictOn(twoHeads("boxes", "scores"), twoHeads("scores", "boxes")), "diverges at boxes");
  EXPECT_EQ(verdictOn(twoHeads("Identity", "Identity_1"), twoHeads("Identity_1", "Identity")), "same");
  EXPECT_EQ(verdictOn(twoHeads("boxes", "scores"), twoHeads("Identity_1", "Identity")), "same");
}

TEST(Verdicts, AnOutputIsTransposedOnlyBetweenChannelsFirstAndLast) {
  const auto transposed = [](const Ints& shape, const Ints& order) {
    return modelWith(
        [&](OnnxGraph& graph) {
          return graph.node("y", "Transpose", {graph.node("act", "Tanh", {"x"})}, {{"perm", order}});
        },
        shape);
  };
  EXPECT_EQ(verdictOn(transposed({1, 3, 4, 5}, {0, 1, 2, 3}), transposed({1, 3, 4, 5}, {0, 2, 3, 1})),
            "same");
  EXPECT_THAT(verdictOn(transposed({1, 3, 4, 4}, {0, 1, 2, 3}), transposed({1, 3, 4, 4}, {0, 1, 3, 2})),
              HasSubstr("diverges"));
  EXPECT_THAT(verdictOn(transposed({4, 4}, {0, 1}), transposed({4, 4}, {1, 0})), HasSubstr("diverges"));
  EXPECT_THAT(verdictOn(transposed({4, 6}, {0, 1}), transposed({4, 6}, {1, 0})), HasSubstr("diverges"));
}

TEST(Verdicts, LabelsAreComparedExactly) {
  const auto labels = [](double offset) {
    return modelWith([&](OnnxGraph& graph) {
      return graph.node("y", "Add",
                        {graph.node("top", "ArgMax", {dense(graph, "fc", "x", 1)}),
                         graph.constant("first", {}, {offset}, DType::Int64)});
    });
  };
  EXPECT_EQ(verdictOn(labels(50000), labels(50000)), "same");
  EXPECT_EQ(verdictOn(labels(50000), labels(50001)), "diverges at y");
}

TEST(Verdicts, AFaultBeforeALabelThatStaysIsStillAFault) {
  const auto classifier = [](double scale) {
    return modelWith(
        [&](OnnxGraph& graph) { return graph.node("y", "ArgMax", {dense(graph, "fc", "x", 1, scale)}); });
  };
  EXPECT_EQ(verdictOn(classifier(1), classifier(2)), "diverges at fc");
}

TEST(Verdicts, AByteMaskIsNoQuantization) {
  const auto masked = [](double scale) {
    return modelWith([&](OnnxGraph& graph) {
      const std::string mask = graph.cast(
          "mask", graph.constant("bytes", {8, 8}, std::vector<double>(64, 1), DType::UInt8), DType::Float32);
      return dense(graph, "y", graph.node("kept", "MatMul", {"x", mask}), 1, scale);
    });
  };
  EXPECT_EQ(verdictOn(masked(1), masked(1.01)), "diverges at y");
  EXPECT_EQ(verdictOn(masked(1), masked(1.01), {.rtol = 0.1}), "close");
}

TEST(Verdicts, AScaleThatMovesToTheNextLayerIsNoFault) {
  const auto equalized = [](double scale) {
    return modelWith([&](OnnxGraph& graph) {
      return dense(graph, "y", graph.node("act", "Relu", {dense(graph, "fc", "x", 1, scale)}), 2, 1 / scale);
    });
  };
  EXPECT_EQ(verdictOn(equalized(1), equalized(7)), "same");
}

TEST(Verdicts, NumberedNamesThatAreOffByOneDoNotDecide) {
  const auto numbered = [](int first, double scaleOfFifth) {
    return modelWith([&](OnnxGraph& graph) {
      std::string x = "x";
      for (int i = 0; i < 10; ++i)
        x = graph.node(fmt::format("tanh_{}", first + i), "Tanh",
                       {dense(graph, fmt::format("mm_{}", first + i), x, i, i == 5 ? scaleOfFifth : 1)});
      return graph.node("y", "Neg", {x});
    });
  };
  EXPECT_EQ(verdictOn(numbered(0, 1), numbered(1, 1)), "same");
  EXPECT_EQ(verdictOn(numbered(0, 1), numbered(1, 2)), "diverges at mm_5");
}

TEST(Verdicts, ASiblingOfAFusedProjectionIsNotBlamedForIt) {
  // As ONNX Runtime turns each MatMul and Add into a Gemm between reshapes.
  const auto projections = [](bool isFused, double alphaOfSecond) {
    return modelWith(
        [&](OnnxGraph& graph) {
          const std::string rows = graph.constant("rows", {2}, {16, 8}, DType::Int64);
          const std::string tokens = graph.constant("tokens", {3}, {2, 8, 8}, DType::Int64);
          const std::string x = graph.node(isFused ? "t" : "act", "Tanh", {"x"});
          OnnxGraph::Names results;
          for (int i = 0; i < 3; ++i) {
            const auto name = [&](std::string_view stem) { return fmt::format("{}{}", stem, i); };
            const std::string weights = graph.constant(name("w"), {8, 8}, seededValues(64, i));
            const std::string bias =
                graph.constant(name("b"), {8}, {9, -7, 5.0 * i, 8, -9.0 * i, 6, -8, 7.0 - 6 * i});
            const std::string sum =
                isFused
                    ? graph.node(name("gemm"), "Gemm",
                                 {graph.node(name("in"), "Reshape", {x, rows}), weights, bias},
                                 {{"alpha", i == 1 ? alphaOfSecond : 1.0}})
                    : graph.node(name("sum"), "Add", {graph.node(name("mm"), "MatMul", {x, weights}), bias});
            results.push_back(isFused ? graph.node(name("out"), "Reshape", {sum, tokens}) : sum);
          }
          if (!isFused)
            results[1] =
                graph.node("back", "Reshape", {graph.node("flat", "Reshape", {results[1], rows}), tokens});
          return graph.node("y", "Concat", results, {{"axis", int64_t{2}}});
        },
        {2, 8, 8});
  };
  const ModelPtr source = projections(false, 1), faulty = projections(true, 2);
  EXPECT_EQ(verdictOn(source, projections(true, 1)), "same");
  const Divergence found = compare(requestOf(source, faulty)).firstDivergence.value();
  EXPECT_EQ(qualifiedName(*source, found.a), "mm1");
  EXPECT_EQ(qualifiedName(*faulty, found.b), "gemm1");
}

TEST(Verdicts, OutputsOfNothingButNanAreNotCompared) {
  const ModelPtr model = modelWith([](OnnxGraph& graph) {
    return graph.node("y", "Sqrt", {graph.node("neg", "Neg", {graph.node("exp", "Exp", {"x"})})});
  });
  EXPECT_TRUE(failsWith("nothing but NaN", [&] { verdictOn(model, model); }));
}

TEST(Verdicts, SaysWhy) {
  const auto scaled = [](double scale) {
    return modelWith([&](OnnxGraph& graph) { return dense(graph, "y", "x", 1, scale); });
  };
  EXPECT_THAT(causesOf(scaled(1), scaled(5)), Contains("'y/w' is 5 times as large in B"));
  const auto gemm = [](const std::vector<double>& weights, double alpha) {
    return modelWith(
        [&](OnnxGraph& graph) {
          return graph.node("y", "Gemm", {"x", graph.constant("w", {3, 3}, weights)}, {{"alpha", alpha}});
        },
        {8, 3});
  };
  const ModelPtr source = gemm({1, 2, 3, 4, 5, 6, 7, 8, 9}, 1);
  EXPECT_THAT(causesOf(source, gemm({1, 4, 7, 2, 5, 8, 3, 6, 9}, 1)), Contains("'w' is transposed in B"));
  EXPECT_THAT(causesOf(source, gemm({1, 2, 3, 4, 5, 6, 7, 8, 9}, 0.5)),
              Contains("'alpha' is 1 in A and 0.5 in B"));
}

TEST(Verdicts, AWrongConditionIsBlamedBeforeTheBranchThatItChooses) {
  const auto branching = [](double limit) {
    TextGraph graph;
    const std::string sum = graph.node("sum", "Sum", {graph.input("x", {20}), graph.ints("axis", {}, {0})});
    graph.node("switch", "Switch",
               {"x", graph.node("test", "Greater", {sum, graph.floats("limit", {}, {limit})})});
    graph.node("y", "Merge", {graph.node("no", "Sin", {"switch"}), graph.node("yes", "Cos", {"switch:1"})});
    graph.node("z", "Neg", {"y"});
    return readModel(MappedFile::inMemory("test.pbtxt", graph.text()));
  };
  EXPECT_EQ(verdictOn(branching(-100), branching(100)), "diverges at test");
}

TEST(Verdicts, ACutInOneModelCutsTheOtherAtItsNamesake) {
  const ModelPtr model =
      modelWith([](OnnxGraph& graph) { return dense(graph, "y", dense(graph, "fc", "x", 1), 2); });
  EXPECT_EQ(compare(requestOf(model, model, {{"fc", floats({8, 8}, seededValues(64, 3))}})).verdict,
            Verdict::Same);
}

class Dumps : public testing::Test {
 protected:
  // Writes a run of y = tanh(exp(x)) in which Exp is too large by the factor.
  void record(const std::string& run, double x, double factor = 1) {
    for (const auto& [name, value] :
         {std::pair("x", x), {"block/exp", factor * std::exp(x)}, {"y", std::tanh(factor * std::exp(x))}})
      folder.write(run + name + ".npy", encodeNpy(floats({1}, {value})));
  }

  std::vector<Verdict> verdicts(const std::map<std::string, Tensor>& inputs = {}) {
    ComparisonRequest request = requestOf(model, model, inputs);
    std::vector<Verdict> found;
    for (const Dump& dump : openDumps(folder.path(), *model, nullptr)) {
      request.dumpB = dump;
      found.push_back(compare(request).verdict);
    }
    return found;
  }

  ScratchFolder folder;
  const ModelPtr model = modelWith(
      [](OnnxGraph& graph) { return graph.node("y", "Tanh", {graph.node("block/exp", "Exp", {"x"})}); }, {1});
};

TEST_F(Dumps, EachFolderIsARunOfItsOwn) {
  record("0/", -1);
  record("1/", -2, 1.5);
  record("2/", -3);
  EXPECT_THAT(verdicts(), testing::ElementsAre(Verdict::Same, Verdict::Diverges, Verdict::Same));
}

TEST_F(Dumps, ADumpOfOtherInputsIsAnError) {
  record("", -1);
  EXPECT_THAT(verdicts({{"x", floats({1}, {-1})}}), testing::ElementsAre(Verdict::Same));
  EXPECT_TRUE(failsWith("made with other values of 'x'", [&] { verdicts({{"x", floats({1}, {-2})}}); }));
}

}  // namespace
}  // namespace opscope::test
