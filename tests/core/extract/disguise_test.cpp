#include <gmock/gmock.h>

#include <filesystem>

#include "analysis/extract/extract.h"
#include "formats/formats.h"
#include "runner/names.h"
#include "support/onnx_graph.h"
#include "support/testing.h"
#include "support/text_graph.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using wire::Writer;

class RandomWeights : public testing::Test {
 protected:
  // Gives the part's bytes, having checked that it runs to the model's types.
  std::string disguise(const ModelPtr& model, RunOptions run = {}) {
    ExtractRequest request{.model = model,
                           .run = std::move(run),
                           .path = folder.path("part" + partExtension(*model)),
                           .withData = true,
                           .randomWeights = true};
    for (const NamedTensor& output : modelOutputs(*model, request.run.root, nullptr))
      request.to.push_back(output.ref);
    extraction = extractPart(request);
    for (const std::string& note : extraction.notes) EXPECT_THAT(note, Not(HasSubstr("no expected value")));
    return readFile(request.path);
  }
  std::string disguise(const std::string& content) {
    return disguise(openModel(folder.write("model", content)));
  }

  static void expectNoneOf(const std::string& part, const Tensor& weights) {
    const std::string_view bytes = asText(weights.bytes());
    for (size_t at = 0; at < bytes.size(); at += 4)
      EXPECT_EQ(part.find(bytes.substr(at, 4)), std::string::npos) << at;
  }

  ScratchFolder folder;
  Extraction extraction;
};

TEST_F(RandomWeights, OnnxKeepsNoNotesNamesOrNumbersInAttributes) {
  const Tensor gains = floats({3}, {0.3141, -2.718, 1.618});
  Writer list;
  list.text(1, "value_floats").integer(20, 6).text(13, "secret help");
  for (const float gain : gains.values<float>()) list.float32(7, gain);
  const Writer entry = Writer().text(1, "pkg.torch.onnx.stack_trace").text(2, "secret.py:7");
  const Writer type =
      Writer().message(1, Writer().integer(1, 1).message(2, Writer().message(1, Writer().integer(1, 3))));
  const Writer function =
      Writer()
          .text(1, "SecretLayer")
          .text(10, "secret.package")
          .text(4, "secret_in")
          .text(5, "secret_out")
          .text(8, "secret doc")
          .message(7, Writer().text(2, "secret_gain").text(4, "Constant").message(5, list))
          .message(7, Writer()
                          .text(1, "secret_in")
                          .text(1, "secret_gain")
                          .text(2, "secret_out")
                          .text(4, "Mul")
                          .message(9, entry))
          .message(9, Writer().integer(2, 18));
  const Writer graph = Writer()
                           .message(1, Writer()
                                           .text(1, "x")
                                           .text(2, "secret_t")
                                           .text(3, "secret node")
                                           .text(4, "SecretLayer")
                                           .text(7, "secret.package")
                                           .text(6, "secret")
                                           .text(99, "secret"))
                           .message(1, Writer().text(1, "secret_t").text(2, "y").text(4, "Relu"))
                           .message(11, Writer().text(1, "x").message(2, type))
                           .message(12, Writer().text(1, "y").message(2, type))
                           .message(13, Writer().text(1, "secret_t").message(2, type).message(4, entry));
  const std::string part = disguise(Writer()
                                        .integer(1, 10)
                                        .message(7, graph)
                                        .message(8, Writer().integer(2, 18))
                                        .message(8, Writer().text(1, "secret.package").integer(2, 1))
                                        .message(25, function)
                                        .data());
  EXPECT_THAT(part, Not(HasSubstr("ecret")));
  expectNoneOf(part, gains);
  EXPECT_EQ(extraction.outputs[0].name, "y");
  EXPECT_THAT(extraction.notes, testing::Contains(HasSubstr("what remains")));
}

TEST_F(RandomWeights, SmallAndIntegerBiasesGoButWhatDecidesSizesStays) {
  OnnxGraph graph;
  const std::vector<double> integers = {123457, -234571, 345679};
  const std::vector<double> small = {0.3141, -2.718, 1.618};
  graph.node("product", "MatMulInteger",
             {graph.input("q", {1, 1, 2, 2}, DType::UInt8),
              graph.constant("w", {2, 3}, {9, 8, 7, 6, 5, 4}, DType::UInt8)});
  graph.cast("real",
             graph.node("sum", "Add", {"product", graph.constant("bias", {3}, integers, DType::Int32)}),
             DType::Float32);
  graph.node("shifted", "Add", {"real", graph.constant("shift", {3}, small)});
  graph.node("wide", "Resize", {"shifted", "", graph.constant("scales", {4}, {1, 1, 2, 3})});
  graph.node("sizes", "Mul",
             {graph.cast("old", graph.node("shape", "Shape", {"wide"}), DType::Float32),
              graph.constant("factors", {4}, {1, 1, 0.5, 2})});
  graph.output(graph.node("y", "Reshape", {"wide", graph.cast("new", "sizes", DType::Int64)}));
  const std::string part = disguise(graph.bytes());
  expectNoneOf(part, Tensor::fromDoubles(DType::Int32, {3}, integers));
  expectNoneOf(part, floats({3}, small));
  EXPECT_EQ(readNpz(extraction.expectedFile).at(0).second.shape(), (Ints{1, 1, 2, 18}));
}

// A runtime that fuses the nodes takes the bias's scale to be the input's times the weights'.
TEST_F(RandomWeights, TheScalesOfABiasStayAMultipleOfThoseOfItsWeights) {
  OnnxGraph graph;
  const auto real = [&](const std::string& name, const Ints& shape, DType dtype,
                        const std::vector<double>& scales) {
    return graph.node(
        name, "DequantizeLinear",
        {graph.constant(name + "q", shape, {5, -6, 7}, dtype), graph.constant(name + "s", {3}, scales)},
        {{"axis", -1}});
  };
  graph.output(graph.node("y", "Gemm",
                          {graph.input("x", {1, 1}), real("w", {1, 3}, DType::Int8, {0.11, 0.23, 0.47}),
                           real("b", {3}, DType::Int32, {0.011, 0.023, 0.047})}));
  expectNoneOf(disguise(graph.bytes()), floats({3}, {0.11, 0.23, 0.47}));
  const ModelPtr part = openModel(folder.path("part.onnx"));
  std::vector<std::vector<double>> scales;
  for (const ValueInfo& value : part->graphs[0].values) {
    if (!value.quantization.empty()) scales.push_back(value.quantization.scales);
  }
  for (size_t channel = 0; channel < 3; ++channel)
    EXPECT_NEAR(scales.at(0).at(channel) / scales.at(1).at(channel), 10, 1e-4);
}

TEST_F(RandomWeights, NotEvenTheExtremesOfAWeightRemain) {
  TextGraph graph;
  graph.node("secret/scaled", "Mul", {graph.input("x", {64}), graph.weights("secret/w", {64}, 1)},
             {{"_note", "s: 'secret'"}});
  graph.node("y", "CheckNumerics", {"secret/scaled"}, {{"message", "s: 'secret.py'"}});
  const std::string part = disguise(graph.text());
  EXPECT_THAT(part, Not(HasSubstr("secret")));
  expectNoneOf(part, floats({64}, seededValues(64, 1)));
}

TEST_F(RandomWeights, TensorFlowsFunctionsAndLoopsLoseTheirNamesAndStillRun) {
  for (const std::string name : {"keras_export", "functional", "dataflow"}) {
    SCOPED_TRACE(name);
    const std::string path = testFile("core/formats/tensorflow/recorded/" + name);
    const ModelPtr model = openModel(name == "keras_export" ? path : path + "/model.pb");
    const Signature* signature = model->signature("");
    ExtractRequest request{.model = model,
                           .run = {.root = signature != nullptr ? signature->graph : 0},
                           .path = folder.path(name + ".pb"),
                           .withData = true,
                           .randomWeights = true};
    for (const auto& [key, tensor] : readNpz(path + ".npz")) {
      const TensorRef ref =
          resolveName(*model, request.run.root, signature, key.substr(key.find('/') + 1))[0].ref;
      key.starts_with("in") ? void(request.run.feeds[ref] = tensor) : request.to.push_back(ref);
    }
    const Extraction part = extractPart(request);
    EXPECT_EQ(readNpz(part.expectedFile).size(), part.outputs.size());
    for (size_t id = 1; id < model->graphs.size(); ++id)
      EXPECT_THAT(readFile(request.path), Not(HasSubstr(model->graphs[id].name)));
  }
}

TEST_F(RandomWeights, DataThatCannotBeReplacedIsRefused) {
  const Writer type = Writer().message(1, Writer().integer(1, 1).message(2, Writer()));
  const Writer node =
      Writer()
          .text(1, "x")
          .text(2, "y")
          .text(4, "Compiled")
          .text(7, "vendor")
          .message(5, Writer().text(1, "engine").integer(20, 3).text(4, std::string(1000, 'w')));
  const Writer graph = Writer()
                           .message(1, node)
                           .message(11, Writer().text(1, "x").message(2, type))
                           .message(12, Writer().text(1, "y"));
  const std::string model =
      Writer().integer(1, 8).message(7, graph).message(8, Writer().integer(2, 18)).data();
  EXPECT_TRUE(failsWith("in 'engine', which could be weights", [&] { disguise(model); }));
  EXPECT_FALSE(std::filesystem::exists(folder.path("part.onnx")));
}

}  // namespace
}  // namespace opscope::test
