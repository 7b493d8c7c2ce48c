#include <gmock/gmock.h>

#include <filesystem>

#include "cases.h"
#include "engine/executor.h"
#include "formats/formats.h"
#include "formats/protobuf/writer.h"
#include "runner/names.h"
#include "runner/session.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
using testing::HasSubstr;
using wire::Writer;

enum Code : uint8_t { Float = 1, UInt8 = 2, Int64 = 7, Bool = 9, Half = 10, Int4 = 22, Float6 = 27 };

Writer tensor(const std::string& name, Code type, const Ints& shape) {
  return Writer().text(8, name).integer(2, type).packed(1, shape);
}

std::string rawFloats(const std::vector<float>& values) {
  return std::string(asText(std::as_bytes(std::span(values))));
}

Writer floatTensor(const std::string& name, const Ints& shape, const std::vector<float>& values) {
  return tensor(name, Float, shape).text(9, rawFloats(values));
}

Writer externalTensor(const std::map<std::string, std::string>& entries) {
  Writer result = tensor("w", Float, {2}).integer(14, 1);
  for (const auto& [key, value] : entries) result.message(13, Writer().text(1, key).text(2, value));
  return result;
}

Writer valueInfo(const std::string& name, Code type, const Names& dims) {
  Writer shape;
  for (const std::string& dim : dims) {
    shape.message(1, std::isdigit(dim[0]) != 0 ? Writer().integer(1, std::stoi(dim)) : Writer().text(2, dim));
  }
  return Writer().text(1, name).message(2, Writer().message(1, Writer().integer(1, type).message(2, shape)));
}

Writer node(const std::string& op, const Names& inputs, const Names& outputs,
            const std::vector<Writer>& attributes = {}) {
  Writer result = Writer().text(4, op);
  for (const std::string& input : inputs) result.text(1, input);
  for (const std::string& output : outputs) result.text(2, output);
  for (const Writer& attribute : attributes) result.message(5, attribute);
  return result;
}

Writer attribute(const std::string& name) { return Writer().text(1, name); }

Writer graph(const std::vector<Writer>& nodes, const Names& outputs,
             const std::vector<Writer>& initializers = {}, const std::vector<Writer>& inputs = {}) {
  Writer result;
  for (const Writer& item : nodes) result.message(1, item);
  for (const Writer& item : initializers) result.message(5, item);
  for (const Writer& item : inputs) result.message(11, item);
  for (const std::string& name : outputs) result.message(12, Writer().text(1, name));
  return result;
}

Writer model(const Writer& mainGraph, int opset = 17, int irVersion = 8) {
  return Writer().integer(1, irVersion).message(7, mainGraph).message(8, Writer().integer(2, opset));
}

Writer passingOn(const Writer& weight) {
  return model(graph({node("Identity", {"w"}, {"y"})}, {"y"}, {weight}));
}

TensorRef named(const Model& opened, const std::string& name) {
  return resolveName(opened, 0, nullptr, name).at(0).ref;
}

Tensor run(const ModelPtr& opened, const std::string& name = "y") {
  return Session(opened, {}).run({named(*opened, name)})[0];
}

Tensor run(const Writer& file, const std::string& name = "y") { return run(readOnnx(file.data()), name); }

std::string inferred(const Writer& file, const std::string& name) {
  const ModelPtr opened = readOnnx(file.data());
  return inferShapes(*opened, 0).types[named(*opened, name).value].toString();
}

// Loop { If { outer values } } with a scan output: y = [w + w, w * w, w * w].
Writer nestedControlFlow() {
  const Writer choose =
      node("If", {"first"}, {"row"},
           {attribute("then_branch").message(6, graph({node("Add", {"w", "w"}, {"sum"})}, {"sum"})),
            attribute("else_branch").message(6, graph({}, {"square"}))});
  const Writer body = graph({node("Equal", {"i", "zero"}, {"first"}), choose}, {"go", "row"},
                            {tensor("zero", Int64, {}).packed(7, {0})},
                            {valueInfo("i", Int64, {}), valueInfo("go", Bool, {})});
  return model(graph({node("Loop", {"count", ""}, {"y"}, {attribute("body").message(6, body)}),
                      node("Mul", {"w", "w"}, {"square"})},
                     {"y"}, {floatTensor("w", {2}, {3, 4}), tensor("count", Int64, {}).packed(7, {3})}));
}

// Leak(x, low) = Clip(LeakyRelu(x, slope), low), with a default slope of 0.5.
Writer callsToAFunction() {
  const Writer function =
      Writer()
          .text(1, "Leak")
          .text(4, "x")
          .text(4, "low")
          .text(5, "out")
          .message(11, attribute("slope").float32(2, 0.5))
          .message(7, node("LeakyRelu", {"x"}, {"leaked"}, {attribute("alpha").text(21, "slope")}))
          .message(7, node("Clip", {"leaked", "low"}, {"out"}));
  return model(graph({node("Leak", {"w"}, {"y"}), node("Leak", {"w"}, {"same"}),
                      node("Leak", {"w", "floor"}, {"steep"}, {attribute("slope").float32(2, 2)})},
                     {"y"}, {floatTensor("w", {2}, {-1, -4}), floatTensor("floor", {}, {-5})}))
      .message(25, function);
}

Writer sparseWeight(const Writer& indices) {
  const Writer sparse =
      Writer().message(1, floatTensor("w", {2}, {7, 8})).message(2, indices).packed(3, {2, 2});
  return model(graph({node("Identity", {"w"}, {"y"})}, {"y"}).message(15, sparse));
}

TEST(OnnxTensors, DecodesEveryWayOfListingElements) {
  const std::pair<Writer, Tensor> cases[] = {
      {tensor("w", Float, {2}).float32(4, 1.5).float32(4, -2), floats({2}, {1.5, -2})},
      {tensor("w", Half, {2}).packed(5, {0x3c00, 0xc000}), Tensor::fromDoubles(DType::Float16, {2}, {1, -2})},
      {tensor("w", Int4, {3}).text(9, "\x8f\x07"), Tensor::fromInts(DType::Int4, {3}, {-1, -8, 7})},
      {tensor("w", Int4, {3}).packed(5, {0x8f, 0x07}), Tensor::fromInts(DType::Int4, {3}, {-1, -8, 7})},
      {tensor("w", Int64, {2}).integer(7, -1).integer(7, INT64_MAX),
       Tensor::of<int64_t>({2}, {-1, INT64_MAX})},
      {tensor("w", Float, {0, 3}), floats({0, 3}, {})},
  };
  for (const auto& [stored, expected] : cases) EXPECT_TRUE(isClose(run(passingOn(stored)), expected, 0, 0));
}

TEST(OnnxTensors, OpensWhatItCannotLoad) {
  const ModelPtr shortOfData = readOnnx(passingOn(floatTensor("w", {3}, {1})).data());
  EXPECT_TRUE(failsWith("needs 12 bytes", [&] { run(shortOfData); }));
  const ModelPtr unknownType = readOnnx(passingOn(tensor("w", Float6, {4}).text(9, "abc")).data());
  EXPECT_TRUE(failsWith("element type", [&] { run(unknownType); }));
}

TEST(OnnxTensors, FillsInSparseInitializers) {
  const Tensor expected = floats({2, 2}, {0, 7, 8, 0});
  EXPECT_TRUE(isClose(run(sparseWeight(tensor("", Int64, {2}).packed(7, {1, 2}))), expected));
  EXPECT_TRUE(isClose(run(sparseWeight(tensor("", Int64, {2, 2}).packed(7, {0, 1, 1, 0}))), expected));
  EXPECT_TRUE(failsWith("out of range", [] { run(sparseWeight(tensor("", Int64, {2}).packed(7, {1, 4}))); }));
}

TEST(OnnxExternalData, ReadsPastFourGigabytes) {
  const ScratchFolder folder;
  constexpr uint64_t offset = uint64_t{5} << 30;
  fs::resize_file(folder.write("weights", ""), offset + 8);  // A hole, which takes no space.
  const Writer weight = externalTensor({{"location", "weights"}, {"offset", std::to_string(offset)}});
  EXPECT_TRUE(isClose(run(openModel(folder.write("m.onnx", passingOn(weight).data()))), floats({2}, {0, 0})));
}

TEST(OnnxExternalData, FollowsTheLinksOfAHubCache) {
  const ScratchFolder folder;
  fs::create_directories(folder.path("blobs"));
  fs::create_directories(folder.path("snapshots/1"));
  const Writer weight = externalTensor({{"location", "m.data"}, {"offset", "4"}, {"length", "8"}});
  folder.write("blobs/a", passingOn(weight).data());
  folder.write("blobs/b", rawFloats({1, 2, 3, 4}));
  fs::create_symlink("../../blobs/a", folder.path("snapshots/1/m.onnx"));
  fs::create_symlink("../../blobs/b", folder.path("snapshots/1/m.data"));
  EXPECT_TRUE(isClose(run(openModel(folder.path("snapshots/1/m.onnx"))), floats({2}, {2, 3})));
}

TEST(OnnxExternalData, OpensButNamesWhatItCannotRead) {
  const ScratchFolder folder;
  fs::create_directories(folder.path("model"));
  const std::string elsewhere = folder.write("elsewhere", rawFloats({1, 2}));
  fs::create_symlink(elsewhere, folder.path("model/link"));
  const std::pair<std::string, std::string> cases[] = {
      {"../elsewhere", "outside"}, {elsewhere, "outside"}, {"link", "outside"}, {"absent.bin", "absent.bin"}};
  for (const auto& [location, message] : cases) {
    const ModelPtr opened =
        openModel(folder.write("model/m.onnx", passingOn(externalTensor({{"location", location}})).data()));
    EXPECT_THAT(opened->problems.at(0).text, HasSubstr(message));
    EXPECT_TRUE(failsWith(message, [&] { run(opened); }));
  }
}

TEST(OnnxGraphs, CapturesOuterValuesThroughEveryLevel) {
  EXPECT_TRUE(isClose(run(nestedControlFlow()), floats({3, 2}, {6, 8, 9, 16, 9, 16})));
  EXPECT_EQ(inferred(nestedControlFlow(), "y"), "float32[3, 2]");
  EXPECT_EQ(readOnnx(nestedControlFlow().data())->graphs[0].nodes[0].capturedInputs, 2);
}

TEST(OnnxGraphs, SpecialisesFunctionsOnlyWhereCallsDiffer) {
  const ModelPtr opened = readOnnx(callsToAFunction().data());
  EXPECT_TRUE(isClose(run(opened), floats({2}, {-0.5, -2})));
  EXPECT_TRUE(isClose(run(opened, "steep"), floats({2}, {-2, -5})));
  EXPECT_EQ(opened->graphs.size(), 3U);
}

TEST(OnnxGraphs, RefusesAFunctionThatCallsItself) {
  const Writer function = Writer().text(1, "F").text(5, "out").message(7, node("F", {}, {"out"}));
  EXPECT_TRUE(failsWith("recursion",
                        [&] { run(model(graph({node("F", {}, {"y"})}, {"y"})).message(25, function)); }));
}

TEST(OnnxGraphs, TakesListedInitializersAsInputsFromVersion4) {
  const Writer listing = graph({}, {"w"}, {floatTensor("w", {1}, {1})}, {valueInfo("w", Float, {"1"})});
  EXPECT_EQ(readOnnx(model(listing, 8, 3).data())->graphs[0].inputs.size(), 0U);
  EXPECT_EQ(readOnnx(model(listing, 8, 4).data())->graphs[0].inputs.size(), 1U);
}

// ONNX Runtime folds the same ones.
TEST(OnnxGraphs, FoldsAListedInitializerOnlyBeforeVersion4) {
  const Writer listing = graph({node("Neg", {"w"}, {"n"}), node("Reshape", {"n", "s"}, {"y"})}, {"y"},
                               {floatTensor("w", {2}, {1, 2}), tensor("s", Int64, {2}).packed(7, {2, 1})},
                               {valueInfo("w", Float, {"2"}), valueInfo("s", Int64, {"2"})});
  for (const int irVersion : {3, 4}) {
    const ModelPtr opened = readOnnx(model(listing, 8, irVersion).data());
    const TensorRef y = named(*opened, "y");
    Session session(opened, {});
    const Slot slot = session.lower(y);
    EXPECT_EQ(session.executor().plan({&slot, 1}).steps.size(), irVersion < 4 ? 0U : 1U);
    EXPECT_TRUE(isClose(session.run({y})[0], floats({2, 1}, {-1, -2})));
    EXPECT_EQ(inferShapes(*opened, 0).types[y.value].shape, (Dims{2, 1}));
  }
}

TEST(OnnxGraphs, NotesQuantizationOnStoredIntegers) {
  const Writer file = model(graph(
      {node("DequantizeLinear", {"q", "scale", "zero"}, {"y"}, {attribute("axis").integer(3, -1)})}, {"y"},
      {tensor("q", UInt8, {1, 2}).text(9, "ab"), floatTensor("scale", {2}, {0.5, 2}),
       tensor("zero", UInt8, {2}).packed(5, {1, 2})}));
  const ModelPtr opened = readOnnx(file.data());
  EXPECT_EQ(valueAt(*opened, named(*opened, "q")).quantization, (Quantization{{0.5, 2}, {1, 2}, {}, 1}));
}

TEST(OnnxShapes, FollowsNamesThroughShapeArithmetic) {
  const Writer file =
      model(graph({node("Shape", {"x"}, {"front"}, {attribute("end").integer(3, 2)}),
                   node("Concat", {"front", "heads"}, {"target"}, {attribute("axis").integer(3, 0)}),
                   node("Reshape", {"x", "target"}, {"split"}),
                   node("Flatten", {"split"}, {"y"}, {attribute("axis").integer(3, 2)})},
                  {"y"}, {tensor("heads", Int64, {2}).packed(7, {2, -1})},
                  {valueInfo("x", Float, {"batch", "steps", "6"})}));
  EXPECT_EQ(inferred(file, "split"), "float32[batch, steps, 2, 3]");
  EXPECT_EQ(inferred(file, "y"), "float32[batch*steps, 6]");
}

TEST(OnnxShapes, DoesNotTakeQuestionMarksForOneSize) {
  EXPECT_EQ(inferred(model(graph({}, {"x"}, {}, {valueInfo("x", Float, {"?", "?"})})), "x"),
            "float32[d0, d1]");
}

TEST(OnnxRules, RefusesWhatItWouldHaveToGuess) {
  const auto with = [](const Writer& only) { return graph({only}, {"y"}, {floatTensor("w", {1}, {1})}); };
  const std::pair<Writer, std::string> cases[] = {
      {model(with(node("Relu", {"w"}, {"y"}, {attribute("cap").integer(3, 6)}))), "'cap' is unknown"},
      {model(with(node("Relu", {"w", "w"}, {"y"}))), "input 1 is unknown"},
      {model(with(node("Mish", {"w"}, {"y"})), 11), "not part of operator set 11"},
      {model(with(node("Relu", {"w"}, {"y"}).text(7, "org.example"))), "of the domain 'org.example'"},
      {model(with(node("Relu", {"nothing"}, {"y"}))), "no node, input or initializer"},
      {Writer().integer(1, 8).message(7, with(node("Softmax", {"w"}, {"y"}))), "which operator set"},
  };
  for (const auto& [file, message] : cases) {
    const ModelPtr opened = readOnnx(file.data());
    EXPECT_TRUE(failsWith(message, [&] { run(opened); }));
  }
}

// ONNX Runtime 1.32 gives one pixel here. The standard's formula gives ceil(5 / 2), padded by 3 on each side.
TEST(OnnxRules, KeepsToTheStandardWhereSamePaddingIsDilatedAndSaysSo) {
  const auto list = [](const std::string& name, int64_t value) {
    return attribute(name).integer(20, 7).integer(8, value);
  };
  const Writer pool = node("MaxPool", {"w"}, {"y"},
                           {list("kernel_shape", 4), list("strides", 2), list("dilations", 2),
                            attribute("auto_pad").text(4, "SAME_UPPER")});
  const ModelPtr opened =
      readOnnx(model(graph({pool}, {"y"}, {floatTensor("w", {1, 1, 5}, {9, 1, 9, 2, 9})})).data());
  Session session(opened, {});
  EXPECT_TRUE(isClose(session.run({named(*opened, "y")})[0], floats({1, 1, 3}, {2, 2, 2})));
  EXPECT_THAT(session.notes().at(0).text, HasSubstr("ignores the dilations"));
}

TEST(OnnxRules, PassesSequencesAndOptionalsBetweenNodes) {
  const Writer doubling = graph({node("Add", {"a", "a"}, {"b"})}, {"b"}, {}, {Writer().text(1, "a")});
  const Writer file =
      model(graph({node("SplitToSequence", {"w"}, {"parts"}), node("Optional", {"parts"}, {"maybe"}),
                   node("OptionalGetElement", {"maybe"}, {"held"}),
                   node("SequenceMap", {"held"}, {"doubled"}, {attribute("body").message(6, doubling)}),
                   node("ConcatFromSequence", {"doubled"}, {"y"}, {attribute("axis").integer(3, 0)}),
                   node("Optional", {}, {"none"}), node("OptionalHasElement", {"none"}, {"has"})},
                  {"y"}, {floatTensor("w", {2}, {1, 2})}));
  EXPECT_TRUE(isClose(run(file), floats({2}, {2, 4})));
  EXPECT_EQ(run(file, "has").at(0), 0);
}

TEST(OnnxDamage, NoCutFileRuns) {
  const std::string whole = nestedControlFlow().data();
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THROW(run(readOnnx(whole.substr(0, length))), Error) << length;
  }
}

// Anything but an Error fails the test. The changes are small numbers, so that tensors stay small.
TEST(OnnxDamage, ChangedBytesGiveAnErrorOrAResult) {
  std::vector<OnnxCase> cases = recordedCases();
  std::ranges::move(recordedCases("fitted.pb"), std::back_inserter(cases));
  for (const Writer& file : {callsToAFunction(), sparseWeight(tensor("", Int64, {2}).packed(7, {1, 2}))}) {
    cases.push_back({.model = file.data()});
  }
  int refused = 0;
  for (OnnxCase& damaged : cases) {
    for (size_t i = 7; i < damaged.model.size(); i += 23) {
      const char original = std::exchange(damaged.model[i], static_cast<char>(i % 5));
      refused += judge(damaged).kind == Verdict::Refused ? 1 : 0;
      damaged.model[i] = original;
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace opscope::test
