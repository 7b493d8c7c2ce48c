#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/onnx_graph.h"
#include "support/testing.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;
using namespace std::string_literals;

std::string npyFile(const std::string& descriptor, const std::string& shape, const std::string& data) {
  const std::string header =
      "{'descr': " + descriptor + ", 'fortran_order': False, 'shape': " + shape + "}\n";
  return "\x93NUMPY\x01\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string tensorProto(const std::string& name, const Tensor& tensor) {
  return wire::Writer().packed(1, tensor.shape()).integer(2, 1).text(8, name).bytes(9, tensor.bytes()).data();
}

class Inputs : public testing::Test {
 protected:
  void SetUp() override { takeShape({-1, 2}); }

  void takeShape(const Ints& shape) {
    OnnxGraph graph;
    graph.output(graph.node("y", "Identity", {graph.input("x", shape)}));
    graph.node("root", "Sqrt", {"x"});
    model = folder.write("model/net.onnx", graph.bytes());
  }

  ProgramResult run(const std::string& input) const {
    return runOpscope({"run", model, "--input", input, "--save", folder.path("y.npy")});
  }

  testing::AssertionResult gives(const std::string& input, const Tensor& expected) const {
    const ProgramResult result = run(input);
    if (result.status != 0) return testing::AssertionFailure() << result.err;
    return isClose(readNpy(folder.path("y.npy")), expected);
  }

  ScratchFolder folder;
  std::string model;
  const Tensor square = floats({2, 2}, {0.5, 2, 3, -4});
};

TEST_F(Inputs, APathMayHoldEqualsSigns) {
  const std::string path = folder.write("lr=0.1/x=1.npy", encodeNpy(square));
  EXPECT_TRUE(gives(path, square));
  EXPECT_TRUE(gives("x=" + path, square));
  EXPECT_THAT(run("x=" + path + "z").err, HasSubstr("no such file"));
}

TEST_F(Inputs, ArchivesNeedNoNamesAndMayHoldMore) {
  const Tensor text = Tensor::fromStrings({}, {"a note"});
  writeNpz(folder.path("a.npz"), {{"arr_0", square}, {"note", text}});
  EXPECT_TRUE(gives(folder.path("a.npz"), square));
  EXPECT_TRUE(gives("x=" + folder.path("a.npz"), square));
  writeNpz(folder.path("b.npz"), {{"arr_0", square}, {"arr_1", square}});
  EXPECT_THAT(run(folder.path("b.npz")).err, HasSubstr("holds no input"));
}

TEST_F(Inputs, NumpysOtherTypesAreReadOrNamed) {
  EXPECT_TRUE(gives(folder.write("b.npy", npyFile("'<V2'", "(1, 2)", "\x80\x3f\x20\xc0")),
                    floats({1, 2}, {1, -2.5})));
  EXPECT_THAT(run(folder.write("o.npy", npyFile("'|O'", "(2,)", "pickle"))).err,
              HasSubstr("pickled Python objects"));
  const Tensor texts = parseNpy(asBytes(npyFile("'<U2'", "(2,)", "a\0\0\0\xe4\0\0\0b\0\0\0\0\0\0\0"s)));
  EXPECT_THAT(Words(texts.strings().begin(), texts.strings().end()), ElementsAre("aä", "b"));
}

TEST_F(Inputs, OnnxTestDataFeedsAsAFileAFolderOrSeveralFolders) {
  EXPECT_TRUE(gives(folder.write("model/test_data_set_0/input_0.pb", tensorProto("other", square)), square));
  folder.write("model/test_data_set_0/output_0.pb", tensorProto("x", floats({1, 2}, {0, 0})));
  EXPECT_TRUE(gives(folder.path("model/test_data_set_0"), square));
  folder.write("model/test_data_set_1/input_0.pb", tensorProto("", floats({1, 2}, {7, 8})));
  const auto json = nlohmann::json::parse(
      runOpscope({"run", folder.path("model"), "--input", folder.path("model"), "--json"}).out);
  EXPECT_EQ(json["samples"][1]["sample"], "test_data_set_1");
  EXPECT_EQ(json["samples"][1]["tensors"][0]["max"], 8);
  EXPECT_THAT(run(folder.write("graph.pb", readFile(model))).err, HasSubstr("not a tensor of ONNX"));
}

TEST_F(Inputs, TablesAsPeopleSaveThemGiveOneTensor) {
  for (const std::string& text :
       {"0.5,2\n3,-4"s,
        "\xef\xbb\xbf"
        "a,b\r\n0.5,2\r\n3,-4\r\n\r\n"s,
        "0,5;2\n3;-4\n"s, "# saved\n5.0e-01 2.0e+00\n3.0e+00 -4.0e+00\n"s, ",0,1\n0,0.5,2\n1,3,-4\n"s,
        "0.5\t2\n3\t-4\n"s, "\"0,5\",2\n3,-4\n"s, "0.5\n2\n3\n-4\n"s}) {
    EXPECT_TRUE(gives(folder.write("X.CSV", text), square)) << text;
  }
  const auto errorOf = [&](const std::string& text) { return run(folder.write("x.csv", text)).err; };
  EXPECT_THAT(errorOf("1,2\n3\n"), HasSubstr("row 2: it has 1 values"));
  EXPECT_THAT(errorOf("1,2\nn/a,4\n"), HasSubstr("row 2: column 1 holds 'n/a'"));
  EXPECT_THAT(errorOf("1,2,3\n4,5,6\n"), HasSubstr("2 rows of 3 numbers do not fit"));
  EXPECT_THAT(errorOf("0,1\n0.5,2\n3,-4\n"), HasSubstr("titles or values"));
  takeShape({2, 2});
  EXPECT_TRUE(gives(folder.write("x.csv", "0,1\n0.5,2\n3,-4\n"), square));
  EXPECT_TRUE(gives(folder.write("x.csv", "0,1\n3,-4\n"), floats({2, 2}, {0, 1, 3, -4})));
}

TEST_F(Inputs, ARawFileSaysWhatItWasReadAs) {
  EXPECT_THAT(run(folder.write("x.bin", std::string(32, '\0'))).err, HasSubstr("read as float32[4, 2]"));
}

TEST_F(Inputs, RunAndNanTakeAFolderOfSamples) {
  folder.write("samples/a.npy", encodeNpy(floats({1, 2}, {1, 4})));
  folder.write("samples/b.npy", encodeNpy(square));
  const ProgramResult found =
      runOpscope({"nan", model, "--node", "root", "--input", folder.path("samples"), "--json"});
  EXPECT_EQ(found.status, 1);
  const auto json = nlohmann::json::parse(found.out);
  EXPECT_EQ(json["culprit"], "root");
  EXPECT_EQ(json["failing_samples"].dump(), R"(["b.npy"])");
  ASSERT_EQ(
      runOpscope({"run", model, "--input", folder.path("samples"), "--save", folder.path("all.npz")}).status,
      0);
  EXPECT_EQ(readNpz(folder.path("all.npz")).at(1).first, "b.npy/y");
  EXPECT_TRUE(isClose(readNpz(folder.path("all.npz")).at(1).second, square));
  EXPECT_THAT(runOpscope({"plan", model, "--input", folder.path("samples")}).err,
              HasSubstr("only run, nan, diff and fix"));
  folder.write("samples/c.npy", encodeNpy(floats({3}, {1, 2, 3})));
  EXPECT_THAT(runOpscope({"nan", model, "--input", folder.path("samples")}).err, HasSubstr("sample 'c.npy'"));
}

TEST_F(Inputs, RealValuesOutsideAQuantizedRangeAreNamedOrRefused) {
  OnnxGraph graph;
  graph.output(graph.node("y", "DequantizeLinear",
                          {graph.input("x", {4}, DType::UInt8), graph.constant("s", {}, {1.0 / 128}),
                           graph.constant("z", {}, {128}, DType::UInt8)}));
  model = folder.write("q.onnx", graph.bytes());
  const auto feed = [&](const std::vector<double>& values) {
    return run(folder.write("x.npy", encodeNpy(floats({4}, values))));
  };
  EXPECT_THAT(feed({-1, 0, 0.5, 1}).err, testing::Not(HasSubstr("clipped")));
  const ProgramResult slightly = feed({-1, 0, 0.5, 1.2});
  EXPECT_EQ(slightly.status, 0);
  EXPECT_THAT(slightly.err, HasSubstr("1 of its 4 values"));
  const ProgramResult pixels = feed({0, 0, 0, 255});
  EXPECT_EQ(pixels.status, 2);
  EXPECT_THAT(pixels.err, HasSubstr("range of -1 to 0.992188"));
}

TEST_F(Inputs, ForeignModelsAreNamed) {
  for (const auto& [name, content, kind] :
       std::vector<std::array<std::string, 3>>{{"a", "\x10\0\0\0\0\0\0\0{\"w\":{}}"s, "safetensors"},
                                               {"b", "\x1c\0\0\0ET12eh00"s, "ExecuTorch"},
                                               {"c", "<?xml version=\"1.0\"?>\n<net name=\"m\">", "OpenVINO"},
                                               {"d", "7767517\n3 3\n", "ncnn"},
                                               {"e", "PK\x03\x04 m/data.pkl m/constants.pkl", "TorchScript"},
                                               {"f.mlmodel", "\x08\x04\x12\x01x", "Core ML"}}) {
    EXPECT_THAT(runOpscope({"info", folder.write(name, content)}).err, HasSubstr(kind));
  }
  folder.write("model/second.onnx", readFile(model));
  EXPECT_THAT(runOpscope({"info", folder.path("model")}).err,
              HasSubstr("2 models; name one of them: net.onnx, second.onnx"));
}

TEST_F(Inputs, InfoCountsPackedWeightsAndDataFiles) {
  OnnxGraph graph;
  graph.externalConstant("scales", {4}, "scales.bin");
  graph.constant("w", {4, 1, 8}, std::vector<double>(32, 17), DType::UInt8);
  graph.output(graph.node("y", "com.microsoft:MatMulNBits", {graph.input("x", {1, 16}), "w", "scales"},
                          {{"K", 16}, {"N", 4}, {"bits", 4}, {"block_size", 16}}));
  folder.write("scales.bin", std::string(16, '\0'));
  const auto info =
      nlohmann::json::parse(runOpscope({"info", folder.write("q.onnx", graph.bytes()), "--json"}).out);
  EXPECT_EQ(info["parameters"], 16 * 4);
  EXPECT_EQ(info["bytes"], graph.bytes().size() + 16);
}

}  // namespace
}  // namespace opscope::test
