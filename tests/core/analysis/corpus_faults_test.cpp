#include <unistd.h>

#include <set>

#include "comparing.h"
#include "support/testing.h"

// Plants faults in real models. These tests are skipped where the shared corpus is absent.
namespace opscope::test {
namespace {

using Plant = std::function<void(Graph&, Node&)>;

class CorpusFaults : public testing::Test {
 protected:
  void SetUp() override {
    if (access(corpus.c_str(), R_OK) != 0) GTEST_SKIP() << "../shared/corpus is absent";
  }

  // Changes the fourth node of that op in a copy of `b`, and expects the comparison with `a` to name it.
  void expectNamed(const std::string& a, const std::string& b, const std::string& op, const Plant& plant) {
    auto changed = std::make_shared<Model>(*openModel(corpus + b));
    Graph& graph = changed->graphs[0];
    NodeId id = 0;
    for (int seen = 0; graph.nodes.at(id).op != op || ++seen < 4;) ++id;
    plant(graph, graph.nodes[id]);
    const std::optional<Divergence> found =
        compare(requestOf(openModel(corpus + a), changed)).firstDivergence;
    ASSERT_TRUE(found) << b << " " << op;
    EXPECT_EQ(qualifiedName(*changed, found->b), graph.nodeName(id)) << b << " " << op;
  }

  void expectNamed(const std::string& model, const std::string& op, const Plant& plant) {
    expectNamed(model, model, op, plant);
  }

  const std::string corpus = testFile("../../shared/corpus/");
};

Plant setAttribute(const std::string& name, const AttributeValue& value) {
  return [=](Graph&, Node& node) {
    std::erase_if(node.attributes, [&](const Attribute& attribute) { return attribute.name == name; });
    node.attributes.emplace_back(name, value);
  };
}

void changeOneWeight(Graph& graph, Node& node) {
  ValueId id = node.inputs[1];
  while (!graph.values[id].weight) id = graph.nodes[graph.values[id].producer].inputs[0];
  const Tensor weights = graph.values[id].weight->load();
  std::vector<double> values = weights.toDoubles();
  values[values.size() / 2] += 0.25;
  graph.values[id].weight = Weight(Tensor::fromDoubles(weights.dtype(), weights.shape(), values));
}

TEST_F(CorpusFaults, InTensorFlow) {
  const std::string model = "tf/face-mask-ssd-frozen/face_mask_detection.pb";
  expectNamed(model, "Conv2D", changeOneWeight);
  expectNamed(model, "FusedBatchNorm", setAttribute("epsilon", 0.1));
  expectNamed(model, "Relu", [](Graph&, Node& node) { node.op = "Elu"; });
}

TEST_F(CorpusFaults, InOnnx) {
  const std::string model = "onnx/ultraface-opset9/version-RFB-320.onnx";
  expectNamed(model, "Conv", changeOneWeight);
  expectNamed(model, "Conv", setAttribute("strides", Ints{1, 1}));
  expectNamed(model, "Relu", [](Graph&, Node& node) { node.op = "Identity"; });
}

TEST_F(CorpusFaults, InAnIntegerModel) {
  expectNamed("tflite/vww-mobilenet-int8/vww_96_int8.tflite", "CONV_2D", [](Graph& graph, Node& node) {
    for (double& scale : graph.values[node.inputs[1]].quantization.scales) scale *= 1.2;
  });
}

TEST_F(CorpusFaults, InAConvertedModel) {
  const std::string source = "mslite/palm_detection/source.tflite";
  const std::string converted = "mslite/palm_detection/palm_detection_lite.ms";
  const Comparison faithful = compare(requestOf(openModel(corpus + source), openModel(corpus + converted)));
  EXPECT_FALSE(faithful.firstDivergence);
  std::set<TensorRef> paired;
  for (const TensorPair& pair : faithful.pairs) paired.insert(pair.b);
  EXPECT_GE(paired.size() * 10, openModel(corpus + converted)->graphs[0].nodes.size() * 9);
  expectNamed(source, converted, "Conv2DFusion", changeOneWeight);
}

}  // namespace
}  // namespace opscope::test
