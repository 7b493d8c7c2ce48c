#include <cmath>

#include "analysis/nan/nan_hunt.h"
#include "formats/formats.h"
#include "runner/names.h"
#include "support/testing.h"
#include "support/text_graph.h"

namespace opscope::test {
namespace {

class NanHunt : public testing::Test {
 protected:
  // The graph's input is x and its output y.
  std::string culprit(const std::vector<double>& x, bool half = false) {
    const ModelPtr model = readModel(MappedFile::inMemory("test.pbtxt", graph.text()));
    RunOptions options{.execution = {.cacheBytes = 1 << 20},
                       .roundTo = half ? DType::Float16 : DType::Float32};
    options.feeds[resolveName(*model, 0, nullptr, "x")[0].ref] = floats({1, 3}, x);
    Session session(model, options);
    report = huntNan(session, {resolveName(*model, 0, nullptr, "y")[0].ref});
    return report.culprit ? qualifiedName(*model, report.culprit->node) : "none";
  }

  void SetUp() override { graph.input("x", {1, 3}); }

  TextGraph graph;
  NanReport report;
};

TEST_F(NanHunt, NamesTheFirstNodeAndTheValueThatDidIt) {
  graph.node("y", "Tanh", {graph.node("log", "Log", {graph.node("neg", "Neg", {"x"})})});
  EXPECT_EQ(culprit({-1, 5, -2}), "log");
  ASSERT_EQ(report.causes.size(), 1);
  EXPECT_EQ(report.causes[0].index, (Ints{0, 1}));
  EXPECT_EQ(report.causes[0].value, -5);
  EXPECT_EQ(culprit({-1, -5, -2}), "none");
  EXPECT_EQ(culprit({NAN, -5, -2}), "x");
}

TEST_F(NanHunt, AnOverflowComesBeforeTheNanThatItCauses) {
  graph.node("exp", "Exp", {"x"});
  graph.node("y", "Sub", {"exp", "exp"});
  EXPECT_EQ(culprit({1, 100, 1}), "exp");
}

TEST_F(NanHunt, AMaskThatSoftmaxAbsorbsIsNoCulprit) {
  graph.node("y", "Softmax",
             {graph.node("masked", "AddV2",
                         {graph.node("exp", "Exp", {"x"}), graph.floats("mask", {3}, {-HUGE_VAL, 0, 0})})});
  EXPECT_EQ(culprit({1, 2, 3}), "none");
  EXPECT_EQ(report.otherOrigins.size(), 1);
  EXPECT_EQ(culprit({1, 200, 3}), "exp");
}

TEST_F(NanHunt, ARowThatIsAllMaskedIsTheFaultOfSoftmax) {
  graph.node("y", "Softmax", {graph.node("masked", "AddV2", {"x", graph.floats("mask", {3}, {-HUGE_VAL})})});
  EXPECT_EQ(culprit({1, 2, 3}), "y");
}

TEST_F(NanHunt, ValuesThatAreSlicedAwayAreNotBlamed) {
  graph.node("both", "ConcatV2",
             {graph.node("harmless", "Log", {"x"}), graph.node("guilty", "Sqrt", {"x"}),
              graph.ints("axis", {}, {1})},
             {{"N", "i: 2"}});
  graph.node("y", "Slice", {"both", graph.ints("from", {2}, {0, 3}), graph.ints("size", {2}, {1, 3})});
  EXPECT_EQ(culprit({-1, 2, 3}), "guilty");
}

TEST_F(NanHunt, FindsABadWeight) {
  graph.node("y", "Softmax",
             {graph.node("product", "MatMul", {"x", graph.floats("w", {3, 1}, {1, -HUGE_VAL, 1})})});
  EXPECT_EQ(culprit({1, 2, 3}), "w");
}

TEST_F(NanHunt, InHalfPrecisionAnOverflowCountsEvenIfItIsAbsorbed) {
  graph.node("y", "Reciprocal", {graph.node("square", "Square", {"x"})});
  EXPECT_EQ(culprit({1, 300, 1}), "none");
  EXPECT_EQ(culprit({1, 300, 1}, true), "square");
  EXPECT_EQ(report.culprit->unrounded, 90000);
  EXPECT_EQ(culprit({1, 200, 1}, true), "none");
  ASSERT_EQ(report.nearLimit.size(), 1);
  EXPECT_EQ(report.nearLimit[0].largest, 40000);
}

TEST_F(NanHunt, NanThatDecidesAFiniteOutputIsAFinding) {
  graph.node("log", "Log", {"x"});
  const TextGraph start = graph;
  const auto through = [&](const std::string& op, std::vector<std::string> more,
                           const TextGraph::Attributes& attributes = {}) {
    graph = start;
    graph.ints("one", {}, {1});
    more.insert(more.begin(), "log");
    graph.node("y", op, more, attributes);
    return culprit({1, 2, 3}) + " " + culprit({1, -2, 3});
  };
  EXPECT_EQ(through("ArgMax", {"one"}), "none log");
  EXPECT_EQ(through("Greater", {"x"}), "none log");
  EXPECT_EQ(through("Cast", {}, {{"DstT", "type: DT_INT32"}}), "none log");
  EXPECT_TRUE(report.outputsAreFinite);
}

TEST_F(NanHunt, NanThatChoosesABranchIsAFinding) {
  const std::string sum =
      graph.node("sum", "Sum", {graph.node("log", "Log", {"x"}), graph.ints("axes", {2}, {0, 1})});
  graph.node("switch", "Switch", {"x", graph.node("test", "Greater", {sum, graph.floats("zero", {}, {0})})});
  graph.node("y", "Merge", {graph.node("no", "Neg", {"switch"}), graph.node("yes", "Abs", {"switch:1"})});
  EXPECT_EQ(culprit({1, 2, 3}), "none");
  EXPECT_EQ(culprit({1, -2, 3}), "log");
}

TEST_F(NanHunt, WhatIsNotSelectedHasNoInfluenceEvenThroughAComparison) {
  const std::string zero = graph.floats("zero", {}, {0});
  const std::string sign =
      graph.node("sign", "Cast", {graph.node("test", "Greater", {graph.node("log", "Log", {"x"}), zero})},
                 {{"DstT", "type: DT_FLOAT"}});
  graph.node("y", "SelectV2", {graph.node("valid", "Greater", {"x", zero}), sign, zero});
  EXPECT_EQ(culprit({1, -2, 3}), "none");
}

TEST_F(NanHunt, AnOverflowIsFollowedThroughZerosToTheNanThatTheyCause) {
  const std::string zeros = graph.node("scaled", "RealDiv", {"x", graph.node("square", "Square", {"x"})});
  graph.node("y", "RealDiv", {zeros, graph.node("size", "Abs", {zeros})});
  EXPECT_EQ(culprit({1, 300, 1}, true), "square");
  EXPECT_EQ(report.hiddenAt->node, report.culprit->node.node + 1);
  EXPECT_EQ(culprit({1, 0, 1}), "scaled");
}

TEST_F(NanHunt, AnOverflowIsHarmlessOnlyIfAnyLargeValueWouldDoTheSame) {
  graph.node("square", "Square", {"x"});
  const TextGraph start = graph;
  for (const auto& [factor, expected] : {std::pair(0.5, "none"), {1e-5, "square"}}) {
    graph = start;
    graph.node("y", "Tanh", {graph.node("scaled", "Mul", {"square", graph.floats("factor", {}, {factor})})});
    EXPECT_EQ(culprit({1, 300, 1}, true), expected);
  }
}

TEST_F(NanHunt, MasksAndBoundsAreClampedAsConvertersDo) {
  const std::string mask = graph.node(
      "mask", "Mul", {graph.floats("padding", {3}, {0, 0, 1}), graph.floats("lowest", {}, {-3.4e38})});
  graph.node("y", "Minimum",
             {graph.node("masked", "AddV2", {"x", mask}), graph.floats("open", {}, {3.4e38})});
  EXPECT_EQ(culprit({1, 2, -300}, true), "none");
  EXPECT_EQ(report.nearLimit.size(), 0);
}

TEST_F(NanHunt, DataThatOverflowsDownwardsIsNoMask) {
  graph.node("y", "Mul", {"x", graph.floats("factor", {}, {-3e38})});
  EXPECT_EQ(culprit({0, 5, 0}), "y");
}

TEST_F(NanHunt, AWeightThatHalfPrecisionCannotHoldIsAFinding) {
  graph.node("y", "Tanh", {graph.node("product", "MatMul", {"x", graph.floats("w", {3, 1}, {1, -1e5, 1})})});
  EXPECT_EQ(culprit({1, 1e-5, 1}, true), "w");
}

}  // namespace
}  // namespace opscope::test
