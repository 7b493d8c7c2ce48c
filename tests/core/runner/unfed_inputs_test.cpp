#include <gmock/gmock.h>

#include "formats/formats.h"
#include "runner/names.h"
#include "runner/session.h"
#include "support/onnx_graph.h"
#include "support/testing.h"
#include "support/text_graph.h"

namespace opscope::test {
namespace {

using testing::Each;
using testing::ElementsAre;

Dim symbol(std::string_view name) { return Dim::named(name); }

// No name of an input or a dimension here tells what it is for.
class Unfed : public testing::Test {
 protected:
  Model& model() {
    if (!model_)
      model_ = std::make_shared<Model>(*readModel(MappedFile::inMemory("test.onnx", graph.bytes())));
    return *model_;
  }
  TensorRef ref(const std::string& name) { return resolveName(model(), 0, nullptr, name).at(0).ref; }
  Tensor run(const std::string& name) {
    const TensorRef tensor = ref(name);
    return Session(model_, options).run({tensor})[0];
  }
  void feed(const std::string& name, const Tensor& tensor) { options.feeds[ref(name)] = tensor; }
  void giveSample(const std::string& name, const Tensor& tensor) {
    model().graphs[0].values[ref(name).value].sample = Weight(tensor);
  }
  std::string table(const std::string& name, int64_t rows) {
    return graph.constant(name, {rows, 4}, seededValues(rows * 4, rows));
  }

  // One attention step: a holds ids, b a mask, c positions and d the cache.
  void addDecoder(bool onesHide = false) {
    graph.openInput("a", {1, symbol("p")}, DType::Int64);
    graph.openInput("b", {1, symbol("q")}, DType::Int64);
    graph.openInput("c", {1, symbol("p")}, DType::Int64);
    graph.openInput("d", {1, symbol("r"), 4});
    graph.node("embedded", "Add",
               {graph.node("words", "Gather", {table("vocabulary", 300), "a"}),
                graph.node("places", "Gather", {table("order", 128), "c"})});
    graph.node("keys", "Concat", {"d", "embedded"}, {{"axis", int64_t{1}}});
    graph.node("scores", "MatMul",
               {"embedded", graph.node("turned", "Transpose", {"keys"}, {{"perm", Ints{0, 2, 1}}})});
    std::string hidden = graph.cast("real", "b", DType::Float32);
    if (!onesHide) hidden = graph.node("flipped", "Sub", {graph.constant("one", {}, {1}), hidden});
    graph.node("penalty", "Mul", {hidden, graph.constant("far", {}, {-1e9})});
    graph.output(graph.node("y", "Softmax", {graph.node("masked", "Add", {"scores", "penalty"})}));
  }

  void addDecoderWithSamples() {
    addDecoder();
    giveSample("a", Tensor::fromInts(DType::Int64, {1, 2}, {17, 5}));
    giveSample("b", Tensor::fromInts(DType::Int64, {1, 5}, {0, 1, 1, 1, 1}));
    giveSample("c", Tensor::fromInts(DType::Int64, {1, 2}, {2, 3}));
    giveSample("d", Tensor::zeros(DType::Float32, {1, 3, 4}));
  }

  // Nothing in this graph ties the sizes; only its file says that b is 100 longer than a.
  void addConditionalPair() {
    graph.output(graph.node("y", "Neg", {graph.openInput("a", {symbol("p")})}));
    graph.output(graph.node("z", "Neg", {graph.openInput("b", {symbol("q") * 2})}));
    Graph& main = model().graphs[0];
    main.values[ref("b").value].declared.shape = {symbol("q") * 2};
    model().dimensionRanges = {{"p", {.least = 3, .most = 5000, .usual = 4}}, {"q", {.usual = 52}}};
    main.conditions.push_back({"b is 100 longer than a",
                               [a = ref("a").value, b = ref("b").value](const InputCondition::Sizes& sizeOf) {
                                 return (sizeOf(b, 0) - sizeOf(a, 0)).differsFrom(100);
                               }});
  }

  OnnxGraph graph;
  RunOptions options;

 private:
  std::shared_ptr<Model> model_;
};

TEST_F(Unfed, ACachesLengthIsASum) {
  addDecoder();
  const auto typeOf = [&](const std::string& name, const DimSizes& dims) {
    return inferShapes(model(), 0, dims).types[ref(name).value].toString();
  };
  EXPECT_EQ(typeOf("keys", {}), "float32[1, p + r, 4]");
  EXPECT_EQ(typeOf("y", {}), "float32[1, p, p + r]");
  EXPECT_EQ(typeOf("b", {{"p", 2}, {"r", 5}}), "int64[1, 7]");
}

TEST_F(Unfed, ADecoderGetsIdsAMaskAndPositionsAfterItsCache) {
  addDecoder();
  const Ints ids = run("a").toInts();
  EXPECT_THAT(ids, Each(testing::AllOf(testing::Ge(0), testing::Lt(300))));
  EXPECT_GT(std::ranges::max(ids), 1);
  EXPECT_EQ(run("b").toInts(), Ints(12, 1));
  EXPECT_THAT(run("c").toInts(), ElementsAre(4, 5, 6, 7, 8, 9, 10, 11));
  EXPECT_THAT(run("y").toDoubles(), Each(testing::Gt(0)));
}

TEST_F(Unfed, AMaskWhoseOnesHideIsAllZeros) {
  addDecoder(true);
  EXPECT_EQ(run("b").toInts(), Ints(12, 0));
}

TEST_F(Unfed, SizesFollowFromThoseThatAreGiven) {
  addDecoder();
  feed("a", Tensor::fromInts(DType::Int64, {1, 3}, {7, 8, 9}));
  options.dims = {{"r", 0}};
  EXPECT_THAT(run("c").toInts(), ElementsAre(0, 1, 2));
  EXPECT_THAT(run("y").shape(), ElementsAre(1, 3, 3));
  options.dims = {{"q", 100}};
  EXPECT_THAT(run("d").shape(), ElementsAre(1, 97, 4));
}

TEST_F(Unfed, SizesThatTheGraphRefusesArePassedOver) {
  graph.output(
      graph.node("y", "MaxPool", {graph.openInput("x", {1, 1, symbol("n")})}, {{"kernel_shape", Ints{400}}}));
  EXPECT_GE(run("x").size(), 400);
  EXPECT_GT(run("y").size(), 0);
}

TEST_F(Unfed, AFailureInTheRunNamesTheSizesToSet) {
  graph.node("count", "CumSum",
             {graph.node("steps", "Ceil", {graph.openInput("x", {1, symbol("n")})}),
              graph.constant("axis", {}, {1}, DType::Int64)});
  graph.output(graph.node("y", "Gather", {table("rows", 3), graph.cast("at", "count", DType::Int64)}));
  EXPECT_TRUE(failsWith("may not take n=8, so set other sizes with --dim", [&] { run("y"); }));
  options.dims = {{"n", 2}};
  EXPECT_THAT(run("y").shape(), ElementsAre(1, 2, 4));
}

TEST_F(Unfed, SamplesAreTheDefault) {
  addDecoderWithSamples();
  EXPECT_THAT(run("a").toInts(), ElementsAre(17, 5));
  feed("a", Tensor::fromInts(DType::Int64, {1, 2}, {1, 2}));
  EXPECT_THAT(run("b").toInts(), ElementsAre(0, 1, 1, 1, 1));
  EXPECT_THAT(run("c").toInts(), ElementsAre(2, 3));
}

TEST_F(Unfed, AtOtherSizesSampleIdsStayButPositionsFollowTheCache) {
  addDecoderWithSamples();
  options.dims = {{"r", 10}};
  EXPECT_THAT(run("a").toInts(), ElementsAre(17, 5));
  EXPECT_EQ(run("b").toInts(), Ints(12, 1));
  EXPECT_THAT(run("c").toInts(), ElementsAre(10, 11));
}

TEST_F(Unfed, ChosenSizesMeetTheFilesConditions) {
  addConditionalPair();
  EXPECT_EQ(run("z").size(), 104);
  options.dims = {{"p", 3000}};
  EXPECT_EQ(run("z").size(), 3100);
  options.dims = {};
  feed("b", Tensor::zeros(DType::Float32, {500}));
  EXPECT_EQ(run("y").size(), 400);
}

TEST_F(Unfed, SizesThatTheFileRulesOutAreRefused) {
  addConditionalPair();
  const auto refuses = [&](const DimSizes& dims, const std::string& cause) {
    options.dims = dims;
    return failsWith(cause, [&] { run("y"); });
  };
  EXPECT_TRUE(refuses({{"p", 2}}, "only for sizes from 3 to 5000; it is axis 0 of input 'a'"));
  EXPECT_TRUE(refuses({{"p", 4}, {"q", 9}}, "at which b is 100 longer than a"));
  EXPECT_TRUE(refuses({{"p", 5}}, "set them with --dim"));
  feed("b", Tensor::zeros(DType::Float32, {105}));
  EXPECT_TRUE(refuses({}, "no whole q gives that"));
  feed("b", Tensor::zeros(DType::Float32, {106}));
  feed("a", Tensor::zeros(DType::Float32, {4}));
  EXPECT_TRUE(refuses({}, "axis 0 of 'b' is 106"));
}

}  // namespace
}  // namespace opscope::test
