#include <gmock/gmock.h>
#include <unistd.h>

#include "analysis/execution_plan.h"
#include "analysis/nan/nan_hunt.h"
#include "core/cuda/support/host_twin.h"
#include "engine/cuda/cuda_device.h"
#include "model/describe.h"
#include "rolling.h"
#include "runner/inputs.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using enum DType;

// A Loop's body takes "i", "go" and one state for each of `shapes`, named a, b and so on.
OnnxGraph loopBody(const std::vector<Ints>& shapes, const std::string& suffix = "") {
  OnnxGraph body;
  body.input("i" + suffix, {}, Int64);
  body.input("go" + suffix, {}, Bool);
  for (size_t k = 0; k < shapes.size(); ++k) body.input(static_cast<char>('a' + k) + suffix, shapes[k]);
  return body;
}

void giveAll(OnnxGraph& body, const OnnxGraph::Names& names) {
  for (const std::string& name : names) body.output(name);
}

class GraphLoops : public Rolling {
 protected:
  std::string number(const std::string& name, double value) { return graph.constant(name, {}, {value}); }

  // The node is "loop", as is its first result.
  void addLoop(const OnnxGraph& body, double count, OnnxGraph::Names state,
               const OnnxGraph::Names& more = {}) {
    state.insert(state.begin(),
                 {graph.constant("count", {}, {count}, Int64), graph.constant("yes", {}, {1}, Bool)});
    graph.node("loop", "Loop", state, {{"body", &body}}, more);
  }

  // a = a + a, 40 times, from 1.
  void addDoubling(double first = 1) {
    OnnxGraph body = loopBody({{}});
    body.node("aside", "Neg", {"a"});
    giveAll(body, {"go", body.node("doubled", "Add", {"a", "a"})});
    addLoop(body, 40, {number("first", first)});
  }

  TensorRef inBody(const std::string& name) {
    const GraphId body = model()->graphs[0].nodes[0].calledGraphs()[0];
    return ref(scopePrefix(*model(), Scope().inside({0, body})) + name);
  }
};

TEST_F(GraphLoops, StatesMayTradePlaces) {
  OnnxGraph body = loopBody({{}, {}, {}});
  giveAll(body, {"go", "b", body.node("sum", "Add", {"a", "b"}), "a", "c"});
  const std::string one = number("one", 1);
  addLoop(body, 20, {one, one, one}, {"next", "before", "all"});
  const std::vector<Tensor> results = expectAsUnrolled({"loop", "next", "before", "all"});
  EXPECT_EQ(results[0].at(0), 10946);  // Fibonacci's numbers.
  EXPECT_EQ(results[1].at(0), 17711);
  EXPECT_EQ(results[3].at(19), 4181);
}

TEST_F(GraphLoops, DataMayEndTheLoop) {
  OnnxGraph body = loopBody({{}});
  body.node("grown", "Add", {"a", body.cast("step", "i", Float32)});
  giveAll(body, {body.node("more", "Less", {"grown", number("bound", 1000)}), "grown", "a"});
  addLoop(body, 500, {number("zero", 0)}, {"all"});
  const std::vector<Tensor> results = expectAsUnrolled({"loop", "all"});
  EXPECT_EQ(results[0].at(0), 1035);
  EXPECT_EQ(results[1].shape(), Ints{46});
}

TEST_F(GraphLoops, AHeavyBodyIsNotRunTwiceToCountItsIterations) {
  OnnxGraph body = loopBody({{200, 200}});
  body.node("largest", "ReduceMax", {body.node("square", "MatMul", {"a", "a"})}, {{"keepdims", int64_t{0}}});
  giveAll(body, {body.node("more", "Less", {"largest", number("bound", 1e9)}), "square"});
  addLoop(body, 50, {graph.constant("ones", {200, 200}, std::vector<double>(40000, 1))});
  EXPECT_NEAR(expectAsUnrolled({"loop"}, false)[0].at(0) / 1.28e16, 1, 1e-4);
}

TEST_F(GraphLoops, ALoopThatNeverEndsIsRefused) {
  OnnxGraph body = loopBody({{}});
  giveAll(body, {body.node("more", "Equal", {"a", "a"}), body.node("other", "Neg", {"a"})});
  addLoop(body, 1e9, {number("one", 1)});
  Session session(model(), options);
  EXPECT_TRUE(failsWith("not ended after 100000 iterations", [&] { session.run({ref("loop")}); }));
  EXPECT_LT(session.stepCount(), 20);
}

TEST_F(GraphLoops, LoopsNest) {
  OnnxGraph inner = loopBody({{2}}, "2"), outer = loopBody({{2}});
  giveAll(inner, {"go2", inner.node("sum", "Add", {"a2", outer.cast("step", "i", Float32)}), "sum"});
  outer.node("inner", "Loop", {"count", "yes", "a"}, {{"body", &inner}}, {"row"});
  giveAll(outer, {"go", "inner", "row"});
  addLoop(outer, 12, {graph.constant("first", {2}, {0, 1})}, {"all"});
  EXPECT_TRUE(isClose(expectAsUnrolled({"loop", "all"})[0], floats({2}, {792, 793})));
}

TEST_F(GraphLoops, ScanGoesBothWays) {
  OnnxGraph body;
  body.node("sum", "Add", {body.input("a", {3}), body.input("row", {3})});
  giveAll(body, {body.node("next", "Tanh", {"sum"}), "sum"});
  graph.node("last", "Scan", {weights("first", {3}), graph.input("x", {3, 25})},
             {{"body", &body},
              {"num_scan_inputs", int64_t{1}},
              {"scan_input_axes", Ints{1}},
              {"scan_input_directions", Ints{1}},
              {"scan_output_axes", Ints{1}}},
             {"all"});
  expectAsUnrolled({"last", "all"});
}

TEST_F(GraphLoops, SequencesAreReadAndFilled) {
  OnnxGraph body = loopBody({{}});
  body.node("item", "SequenceAt", {graph.node("rows", "SplitToSequence", {graph.input("x", {30, 2})}), "i"});
  giveAll(body, {"go", body.node("longer", "SequenceInsert", {"a", body.node("minus", "Neg", {"item"})})});
  addLoop(body, 30, {graph.node("empty", "SequenceEmpty", {})});
  graph.node("y", "Neg", {graph.node("joined", "ConcatFromSequence", {"loop"}, {{"axis", int64_t{0}}})});
  const std::vector<Tensor> results = expectAsUnrolled({"y", "x"});
  EXPECT_TRUE(isClose(results[0], results[1], 0, 0));
}

TEST_F(GraphLoops, AGrowingStateIsUnrolled) {
  OnnxGraph body = loopBody({{1}});
  giveAll(body, {"go", body.node("longer", "Concat", {"a", "first"}, {{"axis", int64_t{0}}})});
  addLoop(body, 6, {weights("first", {1})});
  EXPECT_EQ(expectAsUnrolled({"loop"}, false)[0].shape(), Ints{7});
  EXPECT_EQ(Session(model(), options).tryRun({inBody("longer")})[0].remark, "last of 6 iterations");
}

TEST_F(GraphLoops, RandomNumbersDifferBetweenIterations) {
  OnnxGraph body = loopBody({{}});
  giveAll(body, {"go", "a", body.node("noise", "RandomUniform", {}, {{"shape", Ints{1}}})});
  addLoop(body, 5, {number("one", 1)}, {"all"});
  const Tensor all = expectAsUnrolled({"all"}, false)[0];
  EXPECT_NE(all.at(3), all.at(4));
}

TEST_F(GraphLoops, AnErrorNamesTheNodeInTheBody) {
  OnnxGraph body = loopBody({{}});
  giveAll(body,
          {"go", body.node("sum", "Add", {"a", body.node("read", "Gather", {weights("table", {7}), "i"})})});
  addLoop(body, 9, {number("zero", 0)});
  Session session(model(), options);
  const Error error = session.tryRun({ref("loop")})[0].error.value();
  EXPECT_EQ(countLoops(session), 1);
  EXPECT_THAT(error.node, testing::EndsWith("read"));
  EXPECT_THAT(error.what(), testing::HasSubstr("index 7 is out of range"));
}

TEST_F(GraphLoops, ATensorInTheBodyShowsItsLastIteration) {
  addDoubling();
  Session session(model(), options);
  const std::vector<TensorResult> results = session.tryRun({ref("loop"), inBody("aside")});
  EXPECT_EQ(countLoops(session), 1);
  EXPECT_EQ(results[0].tensor.at(0), 0x1p40);
  EXPECT_EQ(results[1].tensor.at(0), -0x1p39);
  EXPECT_EQ(results[1].remark, "last of 40 iterations");
}

TEST_F(GraphLoops, AnyIterationCanBeAskedFor) {
  addDoubling();
  options.iteration = 4;
  const std::vector<TensorResult> results =
      Session(model(), options).tryRun({inBody("a"), inBody("doubled"), inBody("aside"), ref("loop")});
  EXPECT_EQ(results[0].tensor.at(0), 8);
  EXPECT_EQ(results[1].tensor.at(0), 16);
  EXPECT_EQ(results[2].tensor.at(0), -8);
  EXPECT_EQ(results[2].remark, "iteration 4 of 40");
  EXPECT_THAT(results[3].error.value().what(), testing::HasSubstr("computed once"));
  options.iteration = 41;
  EXPECT_TRUE(failsWith("computed 40 times", [&] { Session(model(), options).run({inBody("doubled")}); }));
}

TEST_F(GraphLoops, NanNamesTheNodeInALoopThatHasRunRolled) {
  addDoubling(0x1p100);
  Session session(model(), options);
  session.run({ref("loop")});
  EXPECT_EQ(countLoops(session), 1);
  const NanReport report = huntNan(session, {ref("loop")});
  EXPECT_EQ(report.culprit.value().tensor, inBody("doubled"));
  EXPECT_EQ(report.causes.at(0).value, 0x1p127);
}

// The root of -1 in the eleventh iteration fails a comparison, so the sum is finite and one short.
TEST_F(GraphLoops, NanFindsWhatComesAndGoesInAMiddleIteration) {
  std::vector<double> values(20, 4);
  values[10] = -1;
  OnnxGraph body = loopBody({{}});
  body.node("root", "Sqrt", {body.node("item", "Gather", {graph.constant("table", {20}, values), "i"})});
  body.cast("one", body.node("isLarge", "Greater", {"root", number("zero", 0)}), Float32);
  giveAll(body, {"go", body.node("sum", "Add", {"a", "one"})});
  addLoop(body, 20, {"zero"});
  Session session(model(), options);
  EXPECT_EQ(session.run({ref("loop")})[0].at(0), 19);
  EXPECT_EQ(countLoops(session), 1);
  const NanReport report = huntNan(session, {ref("loop")});
  EXPECT_EQ(report.culprit.value().tensor, inBody("root"));
  EXPECT_TRUE(report.outputsAreFinite);
}

TEST_F(GraphLoops, ThePlanSaysThatTheGpuLeavesALoopToTheCpu) {
  OnnxGraph body = loopBody({{4}});
  body.node("sorted", "TopK", {body.node("minus", "Neg", {"a"}), graph.constant("k", {1}, {4}, Int64)}, {},
            {"at"});
  giveAll(body, {"go", "sorted"});
  addLoop(body, 5, {graph.input("x", {4})});
  const Tensor expected = Session(model(), options).run({ref("loop")})[0];
  options.device = cuda::makeDevice(std::make_shared<HostTwin>());
  Session session(model(), options);
  EXPECT_TRUE(isClose(session.run({ref("loop")})[0], expected, 0, 0));
  const PlanGroup group = planExecution(session, {ref("loop")}, Fusion::All).groups.at(0);
  EXPECT_THAT(group.kernels, testing::ElementsAre("Loop"));
  EXPECT_THAT(group.devices, testing::ElementsAre("cpu"));
  EXPECT_EQ(group.nodes.size(), 3);
}

// The expected values are TensorFlow's and TFLite's.
TEST(KerasLoops, AreRolledAndGiveTheRecordedResults) {
  struct Case {
    std::string folder, model, input;
    double tolerance;
  };
  const std::string corpus = testFile("../../shared/corpus/");
  if (access(corpus.c_str(), R_OK) != 0) GTEST_SKIP() << "../shared/corpus is absent";
  for (const Case& entry : {Case{"tf/keras-lstm-savedmodel-tf2/", "saved_model", "input_1", 1e-4},
                            Case{"tflite/captcha-ocr-while/", "ocr_dr.tflite", "image", 0.1}}) {
    const ModelPtr model = openModel(corpus + entry.folder + entry.model);
    const Signature* signature = model->signature("");
    const std::string folder = corpus + entry.folder;
    const auto load = [&](const std::string& name) { return readNpy(folder + name); };
    RunOptions options{.root = rootGraph(signature)};
    options.feeds[resolveName(*model, options.root, signature, entry.input, true)[0].ref] = load("in0.npy");
    const TensorRef output = modelOutputs(*model, options.root, signature)[0].ref;
    Session session(model, options);
    const Tensor rolled = session.run({output})[0];
    const int32_t steps = session.stepCount();
    EXPECT_GT(countLoops(session), 0);
    EXPECT_TRUE(isClose(rolled, load("out0.npy"), 1e-3, entry.tolerance));
    session.unroll(Unrolling::Everything);
    EXPECT_GT(session.stepCount(), steps);
    EXPECT_TRUE(isClose(rolled, session.run({output})[0], 0, 0));
  }
}

}  // namespace
}  // namespace opscope::test
