#include <gmock/gmock.h>

#include "formats/flatbuffer/flat_spec.h"
#include "formats/formats.h"
#include "model/catalog.h"
#include "runner/model_summary.h"
#include "runner/session.h"
#include "support/seeds.h"
#include "support/testing.h"

// What no converter at hand writes, built from the format's facts.
namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr int32_t int8Type = 32;
constexpr int32_t int32Type = 34;
constexpr int32_t floatType = 43;
constexpr uint8_t oldConv2D = 4;
constexpr uint8_t oldMatMul = 23;
constexpr uint8_t addFusion = 5;
constexpr uint8_t matMulFusion = 89;
constexpr uint8_t switchLayer = 94;
constexpr uint8_t mulFusion = 99;
constexpr uint8_t partialFusion = 108;
constexpr uint8_t call = 190;
constexpr uint8_t custom = 191;

FlatSpec tensorOf(const Ints& dims, int32_t type = floatType) {
  return FlatSpec().scalar(1, type).ints(2, dims);
}

FlatSpec constantOf(const Tensor& data, int32_t type = floatType) {
  return tensorOf(data.shape(), type).bytes(6, data.bytes());
}

FlatSpec nodeOf(uint8_t op, const Ints& inputs, const Ints& outputs, const FlatSpec& options = {}) {
  return FlatSpec().table(2, FlatSpec().scalar(0, op).table(1, options)).ints(3, inputs).ints(4, outputs);
}

FlatSpec partialOf(int64_t subgraph, const Ints& inputs, int64_t output) {
  return nodeOf(partialFusion, inputs, {output}, FlatSpec().scalar(0, subgraph));
}

FlatSpec subgraphOf(const Ints& inputs, const Ints& outputs, const Ints& nodes) {
  return FlatSpec().ints(1, inputs).ints(2, outputs).ints(3, nodes);
}

FlatSpec rootOf(const std::vector<FlatSpec>& tensors, const std::vector<FlatSpec>& nodes, const Ints& inputs,
                const Ints& outputs) {
  return FlatSpec().ints(3, inputs).ints(4, outputs).tables(6, nodes).tables(7, tensors);
}

// y = x + the given tensor
FlatSpec addition(const FlatSpec& addend) {
  return rootOf({tensorOf({2}), addend, tensorOf({})}, {nodeOf(addFusion, {0, 1}, {2})}, {0}, {2});
}

ModelPtr modelOf(const FlatSpec& root, const char* identifier = "MSL2") {
  return readModel(memoryFile("model.ms", root.finish(identifier)));
}

Tensor resultOf(const ModelPtr& model, const Tensor& input) {
  const Graph& graph = model->graphs[0];
  return Session(model, {.feeds = {{{{}, graph.inputs[0]}, input}}}).run({{{}, graph.outputs[0]}})[0];
}

TEST(MsliteReader, ReadsAFileWithoutIdentifierWhoseWeightsAreLabelledKchw) {
  const FlatSpec weights = constantOf(floats({1, 2, 1, 2}, {1, 10, 100, 1000})).scalar<int32_t>(3, 5);
  const FlatSpec relu6 = FlatSpec().scalar<int8_t>(16, 3);
  const auto build = [&](const FlatSpec& options) {
    return modelOf(rootOf({tensorOf({1, 1, 2, 2}), weights, tensorOf({9, 9})},
                          {nodeOf(oldConv2D, {0, 1}, {2}, options)}, {0}, {2}),
                   nullptr);
  };
  const ModelPtr model = build({});
  EXPECT_EQ(model->formatName, "MindSpore Lite (MSL0)");
  EXPECT_EQ(model->graphs[0].valueName(2), "2");
  EXPECT_TRUE(isClose(resultOf(model, floats({1, 1, 2, 2}, {1, 2, 3, 4})), floats({1, 1, 1, 1}, {4231})));
  EXPECT_EQ(build(relu6)->graphs[0].nodes[0].fusedActivation, "Relu6");
}

TEST(MsliteReader, ReadsTheNumberingOfRelease07) {
  constexpr uint8_t div = 124;
  const FlatSpec transposeB = FlatSpec().scalar<uint8_t>(1, 1);
  const FlatSpec root = FlatSpec()
                            .ints(2, {0})
                            .ints(3, {3})
                            .tables(5, {nodeOf(oldMatMul, {0, 1}, {2}, transposeB), nodeOf(div, {2, 0}, {3})})
                            .tables(6, {tensorOf({1, 2}), constantOf(floats({2, 2}, {1, 2, 3, 4})),
                                        tensorOf({}), tensorOf({})});
  EXPECT_TRUE(isClose(resultOf(modelOf(root, nullptr), floats({1, 2}, {1, 2})), floats({1, 2}, {5, 5.5})));
}

TEST(MsliteReader, TakesAnyShapeForAnInputWithoutDims) {
  const ModelPtr model =
      modelOf(rootOf({tensorOf({}), tensorOf({})}, {nodeOf(addFusion, {0, 0}, {1})}, {0}, {1}));
  EXPECT_TRUE(isClose(resultOf(model, floats({}, {3})), floats({}, {6})));
  EXPECT_TRUE(isClose(resultOf(model, floats({1, 2}, {3, 4})), floats({1, 2}, {6, 8})));
}

TEST(MsliteReader, SaysWhyACustomNodeDoesNotRun) {
  for (const auto& [type, reason] :
       {std::pair("Conv3D", "strides"), std::pair("ThirdPartyModel", "vendor")}) {
    const FlatSpec node = nodeOf(custom, {0}, {1}, FlatSpec().string(0, type));
    const ModelPtr model = modelOf(rootOf({tensorOf({1}), tensorOf({1})}, {node}, {0}, {1}));
    EXPECT_TRUE(failsWith(reason, [&] { resultOf(model, floats({1}, {1})); }));
  }
}

TEST(MsliteReader, SaysWhyItCannotOpenAFile) {
  const FlatSpec good = addition(tensorOf({2}));
  EXPECT_TRUE(failsWith("obfuscated", [&] { modelOf(FlatSpec(good).scalar<uint8_t>(9, 1)); }));
  EXPECT_TRUE(failsWith("encrypted", [&] { modelOf(FlatSpec(good).scalar<uint8_t>(10, 1)); }));
  EXPECT_NO_THROW(modelOf(FlatSpec(good).bytes(10, asBytes("a"))));
  EXPECT_TRUE(failsWith("Predict", [] { modelOf(FlatSpec().string(0, "net").tables(2, {{}}), nullptr); }));
  EXPECT_TRUE(failsWith("tensor 7", [&] { modelOf(FlatSpec(good).ints(4, {7})); }));
  EXPECT_TRUE(failsWith("node 3", [&] { modelOf(FlatSpec(good).tables(8, {subgraphOf({0}, {2}, {3})})); }));
}

TEST(MsliteReader, OpensAFileWithAnUnknownOpOrBadData) {
  const ModelPtr unknown = modelOf(rootOf({tensorOf({2}), tensorOf({2})}, {nodeOf(250, {0}, {1})}, {0}, {1}));
  EXPECT_TRUE(failsWith("Unknown250", [&] { resultOf(unknown, floats({2}, {1, 2})); }));
  const ModelPtr cut = modelOf(addition(tensorOf({2}).bytes(6, asBytes("abcd"))));
  EXPECT_TRUE(failsWith("needs 8 bytes", [&] { resultOf(cut, floats({2}, {1, 2})); }));
}

TEST(MsliteReader, ReadsExternalDataOnlyFromTheModelsFolder) {
  const ScratchFolder folder;
  folder.write("weights.bin", "skip" + std::string(asText(floats({2}, {10, 20}).bytes())));
  const auto run = [&](const std::string& location) {
    const FlatSpec place = FlatSpec().string(1, location).scalar<int64_t>(2, 4);
    const std::string path =
        folder.write("model.ms", addition(tensorOf({2}).tables(12, {place})).finish("MSL2"));
    return resultOf(openModel(path), floats({2}, {1, 2}));
  };
  EXPECT_TRUE(isClose(run("weights.bin"), floats({2}, {11, 22})));
  EXPECT_TRUE(failsWith("folder", [&] { run("../weights.bin"); }));
  EXPECT_TRUE(failsWith("absent.bin", [&] { run("absent.bin"); }));
}

TEST(MsliteReader, FindsTheChannelAxisFromTheReaderAndCorrectsEachChannel) {
  const FlatSpec corrected =
      FlatSpec().scalar(0, 0.5).scalar<int32_t>(1, 1).scalar(7, 2.0F).scalar(8, 100.0F);
  const FlatSpec outOfRange = FlatSpec().scalar(0, 10.0).scalar(7, 11.0F);
  const auto build = [&](const std::vector<FlatSpec>& channels) {
    const FlatSpec weights =
        constantOf(Tensor::fromInts(DType::Int8, {2, 2}, {1, 2, 3, 4}), int8Type).tables(7, channels);
    return modelOf(
        rootOf({tensorOf({2, 2}), weights, tensorOf({})}, {nodeOf(matMulFusion, {0, 1}, {2})}, {0}, {2}));
  };
  const Tensor identity = floats({2, 2}, {1, 0, 0, 1});
  EXPECT_TRUE(
      isClose(resultOf(build({corrected, outOfRange}), identity), floats({2, 2}, {100, 20, 102, 40})));
  const ModelPtr unfit = build({corrected, corrected, corrected});
  EXPECT_EQ(unfit->problems.size(), 1);
  EXPECT_TRUE(failsWith("fit no one axis", [&] { resultOf(unfit, identity); }));
}

TEST(MsliteReader, IgnoresBlankQuantizationParameters) {
  const FlatSpec blank = constantOf(Tensor::fromInts(DType::Int32, {2}, {1, 2}), int32Type).tables(7, {{}});
  EXPECT_TRUE(modelOf(addition(blank))->graphs[0].values[1].quantization.empty());
}

TEST(MsliteCalls, SwitchLayerPicksAClosureAndACallThatIsNotLastReturns) {
  std::vector<FlatSpec> tensors(10, tensorOf({}));
  tensors[0] = tensorOf({}, int32Type);
  tensors[1] = constantOf(floats({}, {3}));
  FlatSpec root = rootOf(tensors,
                         {partialOf(1, {1}, 2), partialOf(2, {1}, 3), nodeOf(switchLayer, {0, 2, 3}, {4}),
                          nodeOf(call, {4}, {5}), nodeOf(addFusion, {5, 1}, {6}),
                          nodeOf(addFusion, {7, 7}, {8}), nodeOf(mulFusion, {7, 7}, {9})},
                         {0}, {6});
  root.tables(8,
              {subgraphOf({0}, {6}, {4, 3, 2, 1, 0}), subgraphOf({7}, {8}, {5}), subgraphOf({7}, {9}, {6})});
  const ModelPtr model = modelOf(root);
  EXPECT_THAT(model->graphs[0].nodes[3].calledGraphs(), ElementsAre(1, 2));
  EXPECT_EQ(resultOf(model, Tensor::scalar(DType::Int32, 0)).at(0), 9);
  EXPECT_EQ(resultOf(model, Tensor::scalar(DType::Int32, 1)).at(0), 12);
  EXPECT_TRUE(failsWith("closure 2 of 2", [&] { resultOf(model, Tensor::scalar(DType::Int32, 2)); }));
}

TEST(MsliteCalls, ALoopThatNeverEndsStopsAtTheLimit) {
  FlatSpec root = rootOf(
      std::vector(6, tensorOf({1})),
      {partialOf(1, {0}, 1), nodeOf(call, {1}, {2}), partialOf(1, {3}, 4), nodeOf(call, {4}, {5})}, {0}, {2});
  root.tables(8, {subgraphOf({0}, {2}, {0, 1}), subgraphOf({3}, {5}, {2, 3})});
  const ModelPtr model = modelOf(root);
  EXPECT_FALSE(inferShapes(*model, 0).types[model->graphs[0].outputs[0]].shape);
  EXPECT_TRUE(failsWith("100000 iterations", [&] { resultOf(model, floats({1}, {1})); }));
}

TEST(MsliteOps, EachSetHasItsOwnDefaultsAndRefusalsGiveReasons) {
  const std::shared_ptr<const Catalog> catalog = Catalog::shipped("mslite");
  EXPECT_EQ(std::get<double>(catalog->find("Activation", "", 1)->attribute("alpha")->defaultValue), 0.2);
  EXPECT_EQ(std::get<double>(catalog->find("Activation", "", 2)->attribute("alpha")->defaultValue), 0);
  EXPECT_THAT(opRefusal("mslite", "", "Conv2DBackpropInputFusion"), HasSubstr("gradient"));
  EXPECT_THAT(opRefusal("mslite", "", "Adam"), HasSubstr("training"));
  EXPECT_THAT(opRefusal("mslite", "", "BlackBox"), HasSubstr("vendor"));
  EXPECT_EQ(opRefusal("mslite", "", "Conv2D"), "");
}

}  // namespace
}  // namespace opscope::test
