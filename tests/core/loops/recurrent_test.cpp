#include <gmock/gmock.h>

#include <cmath>

#include "analysis/execution_plan.h"
#include "analysis/nan/nan_hunt.h"
#include "core/cuda/support/host_twin.h"
#include "engine/cuda/cuda_device.h"
#include "model/describe.h"
#include "rolling.h"

namespace opscope::test {
namespace {

class Recurrent : public Rolling {
 protected:
  OnnxGraph::Names addLayer(const std::string& op, int64_t steps, int64_t batch, int64_t directions = 1,
                            DType dtype = DType::Float32, const std::string& lengths = "") {
    const int64_t hidden = 5, rows = hidden * (op == "LSTM" ? 4 : op == "GRU" ? 3 : 1);
    OnnxGraph::Names states = {"h"};
    if (op == "LSTM") states.emplace_back("c");
    graph.node("y", op,
               {graph.input("x", {steps, batch, 3}, dtype), weights("w", {directions, rows, 3}, dtype),
                weights("r", {directions, rows, hidden}, dtype), weights("b", {directions, 2 * rows}, dtype),
                lengths},
               {{"direction", directions == 2 ? "bidirectional" : "forward"}}, states);
    states.emplace_back("y");
    return states;
  }
};

using Layer = std::tuple<std::string, DType, int64_t>;
class EachLayer : public Recurrent, public testing::WithParamInterface<Layer> {};

TEST_P(EachLayer, EqualsItsUnrolledFormInBothDirections) {
  const auto& [op, dtype, batch] = GetParam();
  const std::string lengths = batch == 3 ? graph.constant("n", {3}, {30, 7, 0}, DType::Int32) : "";
  expectAsUnrolled(addLayer(op, 30, batch, 2, dtype, lengths));
}

INSTANTIATE_TEST_SUITE_P(Recurrent, EachLayer,
                         testing::Combine(testing::Values("RNN", "GRU", "LSTM"),
                                          testing::Values(DType::Float32, DType::Float16, DType::Float64),
                                          testing::Values(1, 3, 900)));

TEST_F(Recurrent, FollowsItsFormula) {
  graph.node("y", "RNN",
             {graph.input("x", {50, 1, 1}), graph.constant("w", {1, 1, 1}, {0.5}),
              graph.constant("r", {1, 1, 1}, {-0.75})},
             {{"direction", "reverse"}});
  std::vector<double> values = seededValues(50, 1);
  options.feeds[ref("x")] = floats({50, 1, 1}, values);
  double hidden = 0;
  for (auto x = values.rbegin(); x != values.rend(); ++x) *x = hidden = std::tanh(0.5 * *x - 0.75 * hidden);
  EXPECT_TRUE(isClose(expectAsUnrolled({"y"})[0], floats({50, 1, 1, 1}, values)));
}

TEST_F(Recurrent, TheProgramDoesNotGrowAndOnlyWhatIsAskedForIsStacked) {
  addLayer("LSTM", 50'000, 1);
  Session session(model(), options);
  const auto peakFor = [&](const std::string& name) {
    return planExecution(session, {ref(name)}, Fusion::All).peakBytes;
  };
  // Beside the gates' inputs, the one holds x, of 0.6 MB, and the other y, of 1 MB.
  EXPECT_LT(peakFor("h"), peakFor("y") - 300'000);
  EXPECT_LT(session.program().instructions.size(), 100);
}

TEST_F(Recurrent, AnUnreadAttributeIsStillRefused) {
  graph.node("y", "RNN", {graph.input("x", {4, 1, 1}), weights("w", {1, 1, 1}), weights("r", {1, 1, 1})},
             {{"mystery", int64_t{1}}});
  EXPECT_TRUE(failsWith("mystery", [&] { Session(model(), options).run({ref("y")}); }));
}

TEST_F(Recurrent, RunsOnTheGpu) {
  const OnnxGraph::Names names =
      addLayer("LSTM", 9, 3, 2, DType::Float32, graph.constant("n", {3}, {9, 4, 1}, DType::Int32));
  const std::vector<Tensor> expected = Session(model(), options).run(refs(names));
  const auto gpu = std::make_shared<HostTwin>();
  options.device = cuda::makeDevice(gpu);
  Session session(model(), options);
  const std::vector<Tensor> results = session.run(refs(names));
  for (size_t i = 0; i < names.size(); ++i) EXPECT_TRUE(isClose(results[i], expected[i], 1e-4, 1e-5));
  EXPECT_EQ(countLoops(session), 2);
  EXPECT_EQ(gpu->brokenGuards, 0);
  for (const PlanGroup& group : planExecution(session, refs(names), Fusion::All).groups)
    EXPECT_THAT(group.devices, testing::ElementsAre("cuda"));
}

TEST_F(Recurrent, NanLeavesACleanLayerRolled) {
  const OnnxGraph::Names names = addLayer("LSTM", 200, 2);
  Session session(model(), options);
  EXPECT_FALSE(huntNan(session, refs(names)).culprit);
  EXPECT_EQ(countLoops(session), 1);
}

TEST_F(Recurrent, NanFollowsOneElementThroughTheSteps) {
  addLayer("GRU", 20, 2);
  std::vector<double> values = seededValues(120, 1);
  values[13 * 6 + 3] = NAN;
  options.feeds[ref("x")] = floats({20, 2, 3}, values);
  Session session(model(), options);
  session.run({ref("h")});
  const NanReport report = huntNan(session, {ref("h")});
  EXPECT_EQ(report.culprit.value().tensor, ref("x"));
  EXPECT_EQ(report.result.value().index, (Ints{13, 1, 0}));
}

// The sum overflows in the second step, and the tanh of that is 1, as is that of any large number.
TEST_F(Recurrent, NanAcceptsAnOverflowThatAStepAbsorbs) {
  graph.node("y", "RNN",
             {graph.constant("x", {3, 1, 1}, {1, 3e38, 1}), graph.constant("w", {1, 1, 1}, {1}),
              graph.constant("r", {1, 1, 1}, {3e38})});
  Session session(model(), options);
  EXPECT_FALSE(huntNan(session, {ref("y")}).culprit);
}

// The second step adds Inf to -Inf, and the activation makes 0 of that.
TEST_F(Recurrent, NanFindsWhatComesAndGoesInAMiddleStep) {
  graph.node("y", "RNN",
             {graph.constant("x", {4, 1, 1}, {1e30, 2e38, 1, 1}), graph.constant("w", {1, 1, 1}, {2}),
              graph.constant("r", {1, 1, 1}, {-1e30})},
             {{"activations", OnnxGraph::Names{"ThresholdedRelu"}}});
  Session session(model(), options);
  EXPECT_TRUE(isClose(session.run({ref("y")})[0], floats({4, 1, 1, 1}, {2e30, 0, 2, 0})));
  const NanReport report = huntNan(session, {ref("y")});
  EXPECT_EQ(report.culprit.value().tensor, ref("y"));
  EXPECT_TRUE(report.outputsAreFinite);
  EXPECT_THAT(findingsOf(report, *model())[0].headline.text,
              testing::HasSubstr("on the way to a finite result"));
}

}  // namespace
}  // namespace opscope::test
