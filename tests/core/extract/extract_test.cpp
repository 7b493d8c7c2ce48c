#include "analysis/extract/extract.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>

#include "analysis/structure/structure.h"
#include "formats/flatbuffer/flat_copy.h"
#include "formats/formats.h"
#include "formats/protobuf/writer.h"
#include "runner/inputs.h"
#include "runner/names.h"
#include "support/testing.h"
#include "support/text_graph.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Names = std::vector<std::string>;

TensorRef find(const Model& model, const std::string& name) {
  const Signature* signature = model.signature("");
  return resolveName(model, rootGraph(signature), signature, name)[0].ref;
}

Names opsOf(const Model& model) {
  Names ops;
  for (const Node& node : model.graphs[0].nodes) ops.push_back(node.op);
  return ops;
}

Names namesOf(const std::vector<Extraction::Port>& ports) {
  Names names;
  names.reserve(ports.size());
  for (const Extraction::Port& port : ports) names.push_back(port.name);
  return names;
}

class Extract : public testing::Test {
 protected:
  ExtractRequest between(const ModelPtr& model, const Names& from, const Names& to) const {
    ExtractRequest request{
        .model = model, .path = folder.path("part" + partExtension(*model)), .withData = true};
    for (const std::string& name : from) request.from.push_back(find(*model, name));
    for (const std::string& name : to) request.to.push_back(find(*model, name));
    return request;
  }

  // This process has read them, so it would not write over them.
  void removeParts() const {
    for (const char* ending : {".pb", ".onnx", ".tflite", ".ms", ".inputs.npz", ".expected.npz"})
      std::filesystem::remove(folder.path("part") + ending);
  }

  // Extracts, and checks that the saved data is the whole model's and that the part alone turns one into the
  // other.
  ModelPtr checked(const ExtractRequest& request) {
    removeParts();
    extraction = extractPart(request);
    ModelPtr part = openModel(request.path);
    EXPECT_THAT(part->problems, testing::IsEmpty());
    RunOptions options;
    for (const auto& [name, tensor] :
         extraction.inputsFile.empty() ? NamedTensors() : readNpz(extraction.inputsFile)) {
      options.feeds[find(*part, name)] = tensor;
    }
    Session alone(part, options);
    Session whole(request.model, request.run);
    const NamedTensors saved = readNpz(extraction.expectedFile);
    EXPECT_EQ(saved.size(), extraction.outputs.size());
    for (size_t i = 0; i < saved.size(); ++i) {
      const Tensor result = alone.run({find(*part, saved[i].first)})[0];
      EXPECT_TRUE(isClose(parseNpy(asBytes(encodeNpy(result))), saved[i].second, 1e-4, 1e-5))
          << saved[i].first;
      if (request.randomWeights) continue;
      EXPECT_TRUE(isClose(result, whole.run({extraction.outputs[i].origin})[0], 1e-4, 1e-5))
          << saved[i].first;
    }
    return part;
  }

  // x -> a = x * w -> b = relu(a) -> c = tanh(b) -> y = c + a
  ModelPtr residualNet() const {
    TextGraph graph;
    graph.node("a", "Mul",
               {graph.input("x", {-1, 16}), graph.node("read", "Identity", {graph.weights("w", {16}, 1)})});
    graph.node("b", "Relu", {"a"}, {{"_class", "list { s: 'loc:@x' }"}, {"_note", "s: 'kept'"}});
    graph.node("y", "AddV2", {graph.node("c", "Tanh", {"b"}), "a"});
    return openModel(folder.write("net.pbtxt", graph.text()));
  }

  ScratchFolder folder;
  Extraction extraction;
};

TEST_F(Extract, TakesWhatAnOutputDependsOn) {
  const ModelPtr part = checked(between(residualNet(), {}, {"b"}));
  EXPECT_THAT(opsOf(*part), ElementsAre("Placeholder", "Const", "Identity", "Mul", "Relu"));
  EXPECT_NE(part->graphs[0].nodes.back().attribute("_note"), nullptr);
  EXPECT_EQ(part->graphs[0].nodes.back().attribute("_class"), nullptr);
}

TEST_F(Extract, MakesInputsOfAllTensorsThatCrossTheCut) {
  ExtractRequest request = between(residualNet(), {"b"}, {"y"});
  EXPECT_THAT(opsOf(*checked(request)), ElementsAre("Placeholder", "Placeholder", "Tanh", "AddV2"));
  EXPECT_THAT(namesOf(extraction.inputs), ElementsAre("a:0", "b:0"));
  EXPECT_EQ(extraction.inputs[0].type.toString(), "float32[1, 16]");
  request.withData = false;
  removeParts();
  EXPECT_FALSE(extractPart(request).inputs[0].type.isConcrete());
}

TEST_F(Extract, TakesASelectionWithItsWeights) {
  ExtractRequest request = between(residualNet(), {}, {});
  for (const char* name : {"a", "c"})
    request.selection.push_back({{}, valueAt(*request.model, find(*request.model, name)).producer});
  checked(request);
  EXPECT_THAT(namesOf(extraction.inputs), ElementsAre("x:0", "b:0"));
  EXPECT_THAT(namesOf(extraction.outputs), ElementsAre("a:0", "c:0"));
}

TEST_F(Extract, RefusesEmptyAndUnconnectedParts) {
  const ModelPtr net = residualNet();
  EXPECT_TRUE(failsWith("is given, not computed", [&] { extractPart(between(net, {"b"}, {"b"})); }));
  EXPECT_TRUE(failsWith("does not depend on where", [&] { extractPart(between(net, {"c"}, {"b"})); }));
  EXPECT_TRUE(failsWith("no output of the part depends on 'c:0'", [&] {
    extractPart(between(net, {"a", "c"}, {"b"}));
  }));
}

TEST_F(Extract, TakesTheGraphThatWasReadWhateverItLooksLike) {
  TextGraph graph;
  graph.node("without_op", "", {});
  graph.node("y", "Neg", {graph.input("x", {2})});
  const ModelPtr model = openModel(folder.write("net.pbtxt", "graph_def { " + graph.text() + " }"));
  EXPECT_THAT(opsOf(*checked(between(model, {}, {"y"}))), ElementsAre("Placeholder", "Neg"));
}

TEST_F(Extract, FreezesSavedModelsAndCheckpoints) {
  for (const std::string name :
       {"keras_export", "module", "text_init_op", "checkpoint", "functional", "dataflow"}) {
    SCOPED_TRACE(name);
    const bool isGraph = name == "functional" || name == "dataflow";
    const ModelPtr model =
        openModel(testFile("core/formats/tensorflow/recorded/" + name + (isGraph ? "/model.pb" : "")));
    ExtractRequest request = between(model, {}, {});
    for (const auto& [key, tensor] : readNpz(testFile("core/formats/tensorflow/recorded/" + name + ".npz"))) {
      const TensorRef ref = find(*model, key.substr(key.find('/') + 1));
      key.starts_with("in") ? void(request.run.feeds[ref] = tensor) : request.to.push_back(ref);
    }
    request.skipUnrelatedOutputs = true;
    const Names ops = opsOf(*checked(request));
    EXPECT_THAT(ops, testing::Not(testing::Contains("StatefulPartitionedCall")));
    // Only the three that its GRU hands to a While stay variables.
    EXPECT_TRUE(name != "keras_export" || std::count(ops.begin(), ops.end(), "VarHandleOp") == 3);
  }
}

// Every op that the format's own tests record, with all its options.
TEST_F(Extract, CopiesEveryRecordedTfliteCase) {
  const ModelPtr model = openModel(testFile("core/formats/tflite/recorded.tflite"));
  int count = 0;
  for (GraphId id = 0; id < std::ssize(model->graphs); ++id) {
    const Graph& graph = model->graphs[id];
    if (graph.values[0].name != "tolerance") continue;
    SCOPED_TRACE(graph.name);
    ExtractRequest request = between(model, {}, {});
    request.run.root = id;
    for (size_t i = 0; i < graph.inputs.size(); ++i)
      request.run.feeds[{{id}, graph.inputs[i]}] = graph.values[1 + i].weight.value().load();
    for (const ValueId output : graph.outputs) request.to.push_back({{id}, output});
    if (graph.values[graph.outputs[0]].declared.dtype == DType::Complex64) continue;
    checked(request);
    request.randomWeights = true;
    checked(request);
    ++count;
  }
  EXPECT_GT(count, 300);
}

TEST_F(Extract, CopiesEveryRecordedMsl2CaseAndRefusesOlderFiles) {
  std::map<std::string, int> outcomes;
  for (const std::string group : {"onnx", "tensorflow", "written"}) {
    const NamedTensors recorded = readNpz(testFile("core/formats/mslite/recorded/" + group + ".npz"));
    const std::map<std::string, Tensor> byKey(recorded.begin(), recorded.end());
    for (const auto& [key, file] : recorded) {
      if (!key.ends_with("/model")) continue;
      SCOPED_TRACE(key);
      const ModelPtr model = readModel(MappedFile::inMemory("model.ms", std::string(asText(file.bytes()))));
      const Graph& graph = model->graphs[0];
      ExtractRequest request = between(model, {}, {});
      for (const ValueId input : graph.inputs)
        request.run.feeds[{{}, input}] =
            byKey.at(key.substr(0, key.find('/')) + "/input/" + graph.valueName(input));
      for (const ValueId output : graph.outputs) request.to.push_back({{}, output});
      const std::string refusal = !model->file->hasBytesAt(4, "MSL2") ? "only MSL2"
                                  : model->graphs.size() > 1          ? "branches and loops"
                                                                      : "";
      ++outcomes[refusal];
      if (refusal.empty()) {
        EXPECT_EQ(compareStructure(*model, *checked(request), {.shapes = false}).changes.size(), 0);
      } else {
        removeParts();
        EXPECT_TRUE(failsWith(refusal, [&] { extractPart(request); }));
      }
    }
  }
  EXPECT_GT(outcomes[""], 200);
  EXPECT_GT(outcomes["only MSL2"], 0);
}

TEST(CopyTable, KeepsUnknownNumbersAndRefusesUnknownOffsets) {
  const std::string file = FlatSpec()
                               .scalar<int8_t>(0, -3)
                               .scalar<double>(1, 0.1)
                               .scalar<float>(2, 2.5F)
                               .scalar<int16_t>(3, 7)
                               .string(4, "text")
                               .finish();
  const FlatBuffer buffer(asBytes(file));
  EXPECT_TRUE(failsWith("the id 4", [&] { copyTable(buffer.root(), {}); }));
  const std::string copied = copyTable(buffer.root(), {.strings = {4}}).finish();
  const FlatBuffer copy(asBytes(copied));
  EXPECT_EQ(copy.root().scalar<int8_t>(0), -3);
  EXPECT_EQ(copy.root().scalar<double>(1), 0.1);
  EXPECT_EQ(copy.root().scalar<float>(2), 2.5F);
  EXPECT_EQ(copy.root().scalar<int16_t>(3), 7);
  EXPECT_EQ(copy.root().string(4), "text");
}

wire::Writer onnxNode(const std::string& op, const Names& inputs, const Names& outputs) {
  wire::Writer node;
  for (const std::string& input : inputs) node.text(1, input);
  for (const std::string& output : outputs) node.text(2, output);
  return node.text(4, op);
}

wire::Writer onnxPort(const std::string& name, int type, const Ints& shape) {
  wire::Writer dims;
  for (const int64_t size : shape) dims.message(1, wire::Writer().integer(1, size));
  return wire::Writer().text(1, name).message(
      2, wire::Writer().message(1, wire::Writer().integer(1, type).message(2, dims)));
}

// p, q = split(x * w); y = if flag then Twice(p) else -q; sum = p + q. `w` is external.
std::string writeOnnx(const ScratchFolder& folder) {
  folder.write("weights.bin", std::string(asText(floats({16}, seededValues(16, 1)).bytes())));
  const auto branch = [](const std::string& name, const wire::Writer& node) {
    return wire::Writer().text(1, name).integer(20, 5).message(
        6, wire::Writer().message(1, node).text(2, name).message(12, onnxPort(name + "_y", 1, {8})));
  };
  const auto function = [](const std::string& name) {
    return wire::Writer()
        .text(1, name)
        .text(10, "local")
        .text(4, "in")
        .text(5, "out")
        .message(7, onnxNode("Add", {"in", "in"}, {"out"}));
  };
  wire::Writer graph;
  graph.message(1, onnxNode("Mul", {"x", "w"}, {"m"}).text(99, "a field of the future"))
      .message(1, onnxNode("Split", {"m"}, {"p", "q"}))
      .message(1, onnxNode("If", {"flag"}, {"y"})
                      .message(5, branch("then_branch",
                                         onnxNode("Twice", {"p"}, {"then_branch_y"}).text(7, "local")))
                      .message(5, branch("else_branch", onnxNode("Neg", {"q"}, {"else_branch_y"}))))
      .message(1, onnxNode("Add", {"p", "q"}, {"sum"}))
      .message(5, wire::Writer()
                      .integer(1, 16)
                      .integer(2, 1)
                      .text(8, "w")
                      .message(13, wire::Writer().text(1, "location").text(2, "weights.bin"))
                      .integer(14, 1))
      .message(11, onnxPort("x", 1, {16}))
      .message(11, onnxPort("flag", 9, {}))
      .message(12, onnxPort("y", 1, {8}));
  return folder.write("net.onnx", wire::Writer()
                                      .integer(1, 8)
                                      .message(7, graph)
                                      .message(8, wire::Writer().integer(2, 13))
                                      .message(8, wire::Writer().text(1, "local").integer(2, 1))
                                      .message(25, function("Twice"))
                                      .message(25, function("Unused"))
                                      .data());
}

TEST_F(Extract, BringsAlongOnnxDataBranchesAndFunctions) {
  const ScratchFolder source;
  const ModelPtr model = openModel(writeOnnx(source));
  ExtractRequest request = between(model, {}, {"y"});
  request.run.feeds[find(*model, "flag")] = Tensor::scalar(DType::Bool, 1);
  checked(request);
  const std::string bytes = readFile(request.path);
  EXPECT_THAT(bytes, HasSubstr("a field of the future"));
  EXPECT_THAT(bytes, testing::Not(HasSubstr("Unused")));

  request.to = {find(*model, "y/then_branch/then_branch_y")};
  EXPECT_THAT(opsOf(*checked(request)), ElementsAre("Mul", "Split", "Twice"));
  checked(between(model, {"p"}, {"sum"}));
  EXPECT_THAT(namesOf(extraction.inputs), ElementsAre("p", "q"));
  // The Split stays for q, so its first result needs another name than the input p.
  EXPECT_THAT(opsOf(*checked(between(model, {"m", "p"}, {"sum"}))), ElementsAre("Split", "Add"));
}

TEST_F(Extract, ReplacesWeightsInEveryFormat) {
  const auto holds = [](const std::string& path, const Tensor& weights) {
    return readFile(path).find(asText(weights.bytes())) != std::string::npos;
  };
  const std::string tflite =
      FlatSpec()
          .scalar<uint32_t>(0, 3)
          .tables(1, {FlatSpec()})
          .tables(4, {FlatSpec(), FlatSpec().bytes(0, floats({16}, seededValues(16, 1)).bytes())})
          .tables(2, {FlatSpec()
                          .tables(0, {FlatSpec().ints(0, {16}),
                                      FlatSpec().ints(0, {16}).scalar<uint32_t>(2, 1).string(3, "secret"),
                                      FlatSpec().ints(0, {16}).string(3, "y")})
                          .ints(1, {0})
                          .ints(2, {2})
                          .tables(3, {FlatSpec().ints(1, {0, 1}).ints(2, {2})})})
          .finish("TFL3");
  const FlatSpec tensor = FlatSpec().scalar<int32_t>(1, 43).ints(2, {16});
  const std::string mslite =
      FlatSpec()
          .ints(3, {0})
          .ints(4, {2})
          .tables(6, {FlatSpec()
                          .string(0, "secret")
                          .table(2, FlatSpec().scalar<uint8_t>(0, 5))
                          .ints(3, {0, 1})
                          .ints(4, {2})})
          .tables(7, {tensor, FlatSpec(tensor).bytes(6, floats({16}, seededValues(16, 1)).bytes()),
                      FlatSpec(tensor).string(9, "y")})
          .finish("MSL2");
  for (const ModelPtr& model :
       {residualNet(), openModel(writeOnnx(folder)), openModel(folder.write("net.tflite", tflite)),
        openModel(folder.write("net.ms", mslite))}) {
    SCOPED_TRACE(model->formatId);
    const std::vector<ValueInfo>& values = model->graphs[0].values;
    const Tensor weights = std::find_if(values.begin(), values.end(),
                                        [](const ValueInfo& value) { return value.weight.has_value(); })
                               ->weight.value()
                               .load();
    ExtractRequest request = between(model, {}, {"y"});
    checked(request);
    EXPECT_TRUE(holds(request.path, weights));
    request.randomWeights = true;
    checked(request);
    EXPECT_FALSE(holds(request.path, weights));
    EXPECT_THAT(readFile(request.path), testing::Not(HasSubstr("secret")));
  }
}

TEST_F(Extract, RefusesTheNameOfAnotherFormat) {
  EXPECT_THAT(runOpscope({"extract", writeOnnx(folder), "-o", folder.path("part.tflite")}).err,
              HasSubstr("end its name in .onnx"));
}

TEST_F(Extract, ExternalDataThatWasReplacedIsNotMixedWithTheOld) {
  const ModelPtr model = openModel(writeOnnx(folder));
  const Weight weights = valueAt(*model, find(*model, "w")).weight.value();
  weights.load();
  std::filesystem::rename(folder.write("next.bin", std::string(64, '\0')), folder.path("weights.bin"));
  EXPECT_TRUE(failsWith("has changed since the model was opened", [&] { weights.load(); }));
}

}  // namespace
}  // namespace opscope::test
