#include <cmath>

#include "comparing.h"
#include "support/testing.h"
#include "support/text_graph.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

// Three blocks of convolution, batch norm and ReLU. The fault, if any, is planted in block 2.
struct Net {
  std::string prefix = "block";
  bool folded = false;  // Batch norm is folded into the weights, and the input is channels-first.
  std::string activation = "Relu";
  int stride = 1;
  double epsilon = 1e-3;
  double weightChange = 0;
  std::string last = "Tanh";

  std::string addBlock(TextGraph& graph, const std::string& x, int number) const {
    const Net own = number == 2 ? *this : Net();
    const std::string scope = prefix + std::to_string(number) + "/";
    std::vector<double> weights = seededValues(3L * 3 * 4 * 4, number);
    weights[5] += own.weightChange;
    const double variance = 0.5;
    const double gain = 0.2;
    for (double& weight : weights) weight *= folded ? gain / std::sqrt(variance + own.epsilon) : 1;
    std::string y = graph.node(
        scope + "conv", "Conv2D", {x, graph.floats(scope + "w", {3, 3, 4, 4}, weights)},
        {{"strides", fmt::format("list {{ i: [1, {0}, {0}, 1] }}", own.stride)}, {"padding", "s: 'SAME'"}});
    const std::string offset = graph.weights(scope + "offset", {4}, 10 + number);
    y = folded ? graph.node(scope + "bias", "BiasAdd", {y, offset})
               : graph.node(scope + "norm", "FusedBatchNorm",
                            {y, graph.floats(scope + "gain", {4}, {gain}), offset,
                             graph.floats(scope + "mean", {4}, {0}),
                             graph.floats(scope + "variance", {4}, {variance})},
                            {{"epsilon", fmt::format("f: {}", own.epsilon)}, {"is_training", "b: false"}});
    return graph.node(scope + "act", own.activation, {y});
  }

  ModelPtr build() const {
    TextGraph graph;
    std::string x = graph.input(prefix + "_input", folded ? Ints{1, 4, 12, 10} : Ints{1, 12, 10, 4});
    if (folded) x = graph.node("nhwc", "Transpose", {x, graph.ints("order", {4}, {0, 2, 3, 1})});
    for (int number = 1; number <= 3; ++number) x = addBlock(graph, x, number);
    graph.node(prefix + "_output", last, {x});
    return readModel(MappedFile::inMemory(prefix + ".pbtxt", graph.text()));
  }
};

ComparisonRequest requestFor(const Net& b) { return requestOf(Net().build(), b.build()); }

std::string verdict(const ComparisonRequest& request) {
  const std::optional<Divergence> found = compare(request).firstDivergence;
  return found ? qualifiedName(*request.a, found->a) + " " + qualifiedName(*request.b, found->b) : "none";
}

TEST(Diff, AFaithfulConversionRaisesNoAlarm) {
  const Comparison comparison = compare(requestFor({.prefix = "layer", .folded = true}));
  EXPECT_FALSE(comparison.firstDivergence);
  EXPECT_EQ(comparison.pairs.size(), 7);
  EXPECT_EQ(comparison.unpairedA.size(), 3);  // The convolutions before their batch norms.
}

TEST(Diff, NamesEachPlantedFaultFirst) {
  EXPECT_EQ(verdict(requestFor({})), "none");
  EXPECT_EQ(verdict(requestFor({.weightChange = 0.01})), "block2/conv block2/conv");
  EXPECT_EQ(verdict(requestFor({.stride = 2})), "block2/conv block2/conv");
  EXPECT_EQ(verdict(requestFor({.epsilon = 1e-5})), "block2/norm block2/norm");
  EXPECT_EQ(verdict(requestFor({.activation = "Elu"})), "block2/act block2/act");
  EXPECT_EQ(verdict(requestFor({.activation = "Identity"})).substr(0, 10), "block2/act");
}

TEST(Diff, NamesThemThroughRenamingFoldingAndLayout) {
  EXPECT_EQ(verdict(requestFor({.prefix = "layer", .folded = true, .weightChange = 0.01})),
            "block2/conv layer2/conv");
  EXPECT_EQ(verdict(requestFor({.prefix = "layer", .folded = true, .stride = 2})), "block2/conv layer2/conv");
  EXPECT_EQ(verdict(requestFor({.prefix = "layer", .folded = true, .epsilon = 1e-5})),
            "block2/conv layer2/conv");
  EXPECT_EQ(verdict(requestFor({.prefix = "layer", .folded = true, .activation = "Sigmoid"})),
            "block2/act layer2/act");
}

TEST(Diff, TellsOwnErrorFromInheritedError) {
  const ComparisonRequest request = requestFor({.weightChange = 0.05});
  std::vector<std::string> own;
  int inherited = 0;
  for (const TensorPair& pair : compare(request).pairs) {
    if (!pair.ownIsWithin) own.push_back(qualifiedName(*request.a, pair.a));
    inherited += pair.ownIsWithin && !pair.totalIsWithin ? 1 : 0;
  }
  EXPECT_EQ(own, std::vector<std::string>{"block2/conv:0"});
  EXPECT_GE(inherited, 4);
}

TEST(Diff, NeverSaysNoDivergenceWithoutComparingTheOutputs) {
  EXPECT_TRUE(failsWith("could not be compared", [] { compare(requestFor({.last = "Mystery"})); }));
}

TEST(Diff, FindsTheWrongKernelInADump) {
  const ScratchFolder folder;
  const ModelPtr device = Net{.activation = "Elu"}.build();
  Session recorder(device, {.seed = 7});
  const auto tensorOf = [&](const std::string& name) {
    return recorder.run({resolveName(*device, 0, nullptr, name)[0].ref})[0];
  };
  for (const char* name : {"block1/act", "block2/norm", "block3/act", "block_output"}) {
    folder.write(std::string(name) + ".npy", encodeNpy(tensorOf(name)));
  }
  folder.write("block2.act_output_0_shape_1_12_10_4_Float32_NHWC.bin.bin",
               std::string(asText(tensorOf("block2/act").bytes())));
  ComparisonRequest request = requestFor({});
  request.dumpB = openDumps(folder.path(), *request.b, nullptr).at(0);
  EXPECT_TRUE(failsWith("the dump does not hold it", [&] { compare(request); }));
  folder.write("block_input_0.npy", encodeNpy(tensorOf("block_input")));
  request.dumpB = openDumps(folder.path(), *request.b, nullptr).at(0);
  EXPECT_EQ(verdict(request), "block2/act block2/act");
}

}  // namespace
}  // namespace opscope::test
