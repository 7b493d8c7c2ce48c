#include "runner/session.h"

#include "engine/device.h"
#include "formats/formats.h"
#include "runner/names.h"
#include "support/testing.h"
#include "support/text_graph.h"

namespace opscope::test {
namespace {

class Running : public testing::Test {
 protected:
  const ModelPtr& model() {
    if (!model_) model_ = readModel(MappedFile::inMemory("test.pbtxt", graph.text()));
    return model_;
  }
  TensorRef ref(const std::string& name) { return resolveName(*model(), 0, nullptr, name).at(0).ref; }
  void feed(const std::string& name, const Tensor& tensor) { options.feeds[ref(name)] = tensor; }
  Tensor run(const std::string& name) { return Session(model(), options).run({ref(name)})[0]; }
  std::string typeOf(const std::string& name) {
    return inferShapes(*model(), 0, options.dims).find(ref(name).scope)->types[ref(name).value].toString();
  }

  // while (x < limit) x *= 2, in TensorFlow 1's dataflow form.
  void addDoublingLoop(double limit) {
    const TextGraph::Attributes varying = {{"frame_name", "s: 'loop'"}};
    const TextGraph::Attributes invariant = {{"frame_name", "s: 'loop'"}, {"is_constant", "b: true"}};
    graph.node("enter", "Enter", {graph.input("x", {})}, varying);
    graph.node("limit", "Enter", {graph.floats("l", {}, {limit})}, invariant);
    graph.node("two", "Enter", {graph.floats("t", {}, {2})}, invariant);
    graph.node("merge", "Merge", {"enter", "next"}, {{"N", "i: 2"}});
    graph.node("switch", "Switch",
               {"merge", graph.node("cond", "LoopCond", {graph.node("less", "Less", {"merge", "limit"})})});
    graph.node("next", "NextIteration", {graph.node("doubled", "Mul", {"switch:1", "two"})});
    graph.node("exit", "Exit", {"switch"});
  }

  TextGraph graph;
  RunOptions options{.execution = {.cacheBytes = 1 << 24}};

 private:
  ModelPtr model_;
};

TEST_F(Running, AnUnknownOpStopsOnlyWhatDependsOnIt) {
  graph.node("good", "Neg", {graph.input("x", {2})});
  graph.node("after", "Neg", {graph.node("odd", "Mystery", {"x"})});
  feed("x", floats({2}, {1, 2}));
  EXPECT_TRUE(isClose(run("good"), floats({2}, {-1, -2})));
  EXPECT_TRUE(failsWith("node 'odd' (Mystery)", [&] { run("after"); }));
  feed("odd", floats({1}, {5}));
  EXPECT_TRUE(isClose(run("after"), floats({1}, {-5})));
}

// y = (x * w) @ w, where reading `w` is counted.
class Reuse : public Running {
 protected:
  void SetUp() override {
    graph.weights("w", {64, 64}, 1);
    graph.node("y", "MatMul",
               {graph.node("scaled", "Mul", {graph.input("x", {64, 64}), "w"}),
                graph.node("decoded", "Tanh", {"w"})});
    graph.node("other", "MatMul", {"x", "decoded"});
    auto copy = std::make_shared<Model>(*model());
    std::optional<Weight>& weight = copy->graphs[0].values[ref("w").value].weight;
    weight =
        Weight(DType::Float32, {64, 64}, [this, stored = weight.value()] { return ++reads, stored.load(); });
    counting = copy;
  }

  ModelPtr counting;
  int reads = 0;
};

TEST_F(Reuse, WeightsAreReadOnceForAllRequestsAndSessions) {
  options.execution.cacheBytes = 0;
  Session session(counting, options);
  const Tensor first = session.run({ref("y")})[0];
  EXPECT_TRUE(isClose(session.run({ref("y")})[0], first, 0, 0));
  session.run({ref("other")});
  options.seed = 1;
  const Tensor otherInput = Session(counting, options).run({ref("y")})[0];
  EXPECT_EQ(reads, 1);
  EXPECT_FALSE(isClose(otherInput, first));
  options.execution.keepsWeights = false;
  EXPECT_TRUE(isClose(otherInput, run("y"), 0, 0));
}

TEST_F(Reuse, AFedWeightIsNotTakenForTheStoredOne) {
  Session first(counting, options);
  first.run({ref("other")});
  feed("w", Tensor::zeros(DType::Float32, {64, 64}));
  EXPECT_TRUE(
      isClose(Session(counting, options).run({ref("other")})[0], Tensor::zeros(DType::Float32, {64, 64})));
}

TEST_F(Reuse, TheCacheLetsGoOfAModelThatIsClosed) {
  TensorCache& cache = openDevice("cpu")->cache;
  cache.dropOrphans();
  const int64_t before = cache.bytes();
  Session(counting, options).run({ref("y")});
  EXPECT_GT(cache.bytes(), before);
  counting.reset();
  cache.dropOrphans();
  EXPECT_EQ(cache.bytes(), before);
}

TEST_F(Running, ResultsSurviveACancelWhileALoopIsUnrolled) {
  graph.node("early", "Neg", {graph.input("e", {1000})});
  addDoublingLoop(1e30);
  feed("x", floats({}, {1}));
  Session session(model(), options);
  const Tensor early = session.run({ref("early")})[0];
  Task cancelled;
  cancelled.cancel();
  EXPECT_THROW(session.run({ref("exit")}, cancelled), Cancelled);
  EXPECT_EQ(session.stepCount(), 0);
  EXPECT_EQ(session.run({ref("early")})[0].data(), early.data());
}

TEST_F(Running, AnErrorNamesItsNodeAsAField) {
  graph.node("after", "Neg", {graph.node("odd", "Mystery", {graph.input("x", {2})})});
  EXPECT_EQ(Session(model(), options).tryRun({ref("after")})[0].error.value().node, "odd");
}

TEST_F(Running, AFeedIsCheckedAndConvertedOnlyWithoutLoss) {
  graph.node("y", "Neg", {graph.input("x", {-1, 2}, "DT_INT32")});
  feed("x", floats({1, 2}, {1, 2}));
  EXPECT_TRUE(isClose(run("y"), Tensor::fromInts(DType::Int32, {1, 2}, {-1, -2})));
  feed("x", floats({1, 2}, {1, 2.5}));
  EXPECT_TRUE(failsWith("cannot hold", [&] { run("y"); }));
  feed("x", Tensor::fromInts(DType::Int64, {1, 2}, {1, int64_t{1} << 40}));
  EXPECT_TRUE(failsWith("cannot hold", [&] { run("y"); }));
  feed("x", floats({1, 3}, {1, 2, 3}));
  EXPECT_TRUE(failsWith("input 'x:0': the model takes the shape [d0, 2], but [1, 3]", [&] { run("y"); }));
}

TEST_F(Running, GeneratedInputsFollowTheSeedAndSaySo) {
  graph.input("x", {-1, 4});
  options.dims["d0"] = 3;
  Session session(model(), options);
  const Tensor first = session.run({ref("x")})[0];
  EXPECT_EQ(first.shape(), (Ints{3, 4}));
  ASSERT_EQ(session.notes().size(), 1);
  EXPECT_EQ(session.notes()[0].kind, RunNote::Kind::GeneratedInput);
  EXPECT_TRUE(isClose(run("x"), first));
  options.seed = 1;
  EXPECT_FALSE(isClose(run("x"), first));
}

TEST_F(Running, AReadSeesOnlyTheWritesBeforeIt) {
  graph.node("v", "VariableV2", {}, {{"dtype", "type: DT_FLOAT"}, {"shape", shapeAttribute({1})}});
  graph.node("v/Assign", "Assign", {"v", graph.floats("first", {1}, {3})});
  graph.node("add", "AssignAdd", {"v", graph.floats("step", {1}, {1})});
  graph.node("plain", "Neg", {"v"});
  graph.node("later", "Neg", {"v", "^add"});
  Session session(model(), options);
  for (int click = 0; click < 2; ++click) {
    const std::vector<Tensor> values = session.run({ref("later"), ref("plain")});
    EXPECT_TRUE(isClose(values[0], floats({1}, {-4})));
    EXPECT_TRUE(isClose(values[1], floats({1}, {-3})));
  }
  feed("v", floats({1}, {10}));
  EXPECT_TRUE(isClose(run("later"), floats({1}, {-11})));
}

TEST_F(Running, ATensorInAnUntakenBranchSaysSo) {
  graph.node("switch", "Switch", {graph.input("x", {}), graph.input("p", {}, "DT_BOOL")});
  graph.node("merge", "Merge",
             {graph.node("no", "Neg", {"switch"}), graph.node("yes", "Square", {"switch:1"})},
             {{"N", "i: 2"}});
  feed("x", floats({}, {3}));
  feed("p", Tensor::scalar(DType::Bool, 1));
  const std::vector<TensorResult> results = Session(model(), options).tryRun({ref("merge"), ref("no")});
  EXPECT_TRUE(isClose(results[0].tensor, floats({}, {9})));
  EXPECT_FALSE(results[1].reached);
  EXPECT_EQ(typeOf("no"), "float32[]");
}

TEST_F(Running, ATensorInALoopShowsItsLastIteration) {
  addDoublingLoop(20);
  feed("x", floats({}, {3}));
  const std::vector<TensorResult> results = Session(model(), options).tryRun({ref("exit"), ref("doubled")});
  EXPECT_TRUE(isClose(results[0].tensor, floats({}, {24})));
  EXPECT_TRUE(isClose(results[1].tensor, floats({}, {24})));
  EXPECT_EQ(results[1].remark, "last of 3 iterations");
  EXPECT_EQ(typeOf("exit"), "float32[]");
}

TEST_F(Running, AnEndlessLoopCanBeCancelledAndTheSessionGoesOn) {
  addDoublingLoop(20);
  feed("x", floats({}, {0}));
  Session session(model(), options);
  int reports = 0;
  Task task([&](std::string_view, double) {
    if (++reports == 50) task.cancel();
  });
  EXPECT_THROW(session.run({ref("exit")}, task), Cancelled);
  EXPECT_TRUE(isClose(session.run({ref("l")})[0], floats({}, {20})));
}

TEST_F(Running, AnEndlessLoopStopsAtTheLimit) {
  graph.node("enter", "Enter", {graph.floats("x", {}, {1})}, {{"frame_name", "s: 'loop'"}});
  graph.node("merge", "Merge", {"enter", "next"}, {{"N", "i: 2"}});
  graph.node("next", "NextIteration", {"merge"});
  EXPECT_TRUE(failsWith("100000 iterations", [&] { run("next"); }));
}

TEST_F(Running, EndlessRecursionIsRefused) {
  graph.node("y", "f", {graph.input("x", {1})});
  graph.append(R"(library { function {
    signature { name: "f" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "r" type: DT_FLOAT } }
    node_def { name: "again" op: "f" input: "a" } ret { key: "r" value: "again:r:0" } } })");
  EXPECT_TRUE(failsWith("nest past the limit", [&] { run("y"); }));
  EXPECT_EQ(typeOf("y"), "float32");
}

TEST_F(Running, ReachesIntoCallsByName) {
  graph.node("y", "f", {graph.input("x", {-1})});
  graph.append(R"(library { function {
    signature { name: "f" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "r" type: DT_FLOAT } }
    node_def { name: "inner" op: "Square" input: "a" } node_def { name: "last" op: "Neg" input: "inner:y:0" }
    ret { key: "r" value: "last:y:0" } } })");
  feed("x", floats({1}, {3}));
  EXPECT_TRUE(isClose(run("y/inner"), floats({1}, {9})));
  EXPECT_EQ(typeOf("y/inner"), "float32[d0]");
  feed("y/inner", floats({1}, {5}));
  EXPECT_TRUE(isClose(run("y"), floats({1}, {-5})));
  EXPECT_TRUE(failsWith("the nearest are 'y/inner'", [&] { ref("y/iner"); }));
}

TEST_F(Running, ALongChainDoesNotOverflowTheStack) {
  constexpr int length = 60000;
  Model chain{.formatId = "tensorflow", .graphs = {{}}};
  Graph& links = chain.graphs[0];
  links.addValue({.weight = Weight(floats({1}, {7}))});
  for (int i = 0; i < length; ++i)
    links.addNode({.op = "Identity", .inputs = {i}, .outputs = {links.addValue({})}});
  linkModel(chain);
  EXPECT_TRUE(
      isClose(Session(std::make_shared<Model>(chain), options).run({{{}, length}})[0], floats({1}, {7})));
}

TEST_F(Running, NamesSurviveShapeArithmetic) {
  graph.node("shape", "Shape", {graph.input("x", {-1, -1, 8})});
  graph.node("leading", "GatherV2", {"shape", graph.ints("which", {2}, {0, 1}), graph.ints("zero", {}, {0})});
  graph.node("rows", "Prod", {"leading", "zero"}, {{"keep_dims", "b: true"}});
  graph.node("flat", "Reshape",
             {"x", graph.node("target", "ConcatV2", {"rows", graph.ints("rest", {2}, {2, -1}), "zero"},
                              {{"N", "i: 2"}})});
  EXPECT_EQ(typeOf("flat"), "float32[d0*d1, 2, 4]");
  options.dims["d1"] = 16;
  EXPECT_EQ(typeOf("flat"), "float32[16*d0, 2, 4]");
}

TEST_F(Running, AShapeThatIsNotCertainStaysUnknown) {
  graph.node("sum", "AddV2", {graph.input("a", {-1, 3}), graph.input("b", {-1, 1})});
  graph.node("found", "Where", {"a"});
  EXPECT_EQ(typeOf("sum"), "float32[?, 3]");
  EXPECT_EQ(typeOf("found"), "int64[?, 2]");
}

TEST_F(Running, ASliceOfAnOpenDimensionEndsWhereTheShorterOfTheTwoDoes) {
  graph.node("head", "StridedSlice",
             {graph.input("a", {-1, 3}), graph.ints("from", {1}, {1}), graph.ints("to", {1}, {5}),
              graph.ints("by", {1}, {1})});
  EXPECT_EQ(typeOf("head"), "float32[min(d0 - 1, 4), 3]");
}

TEST_F(Running, AVariableShowsTheShapeThatItHolds) {
  graph.node("v", "VariableV2", {}, {{"dtype", "type: DT_FLOAT"}, {"shape", shapeAttribute({2, 3})}});
  graph.node("v/Assign", "Assign", {"v", graph.floats("first", {1}, {7})});
  graph.node("y", "Neg", {"v"});
  EXPECT_EQ(typeOf("y"), "float32[1]");
}

TEST_F(Running, ANodeThatCannotRunIsKnownBeforehand) {
  graph.node(
      "after", "Neg",
      {graph.node("product", "MatMul", {graph.input("x", {1, 512}), graph.floats("w", {256, 2}, {0})})});
  const Inference inference = inferShapes(*model(), 0);
  ASSERT_EQ(inference.refusals.size(), 1);
  EXPECT_EQ(inference.refusals.begin()->second, "inner sizes differ, 512 and 256");
}

}  // namespace
}  // namespace opscope::test
