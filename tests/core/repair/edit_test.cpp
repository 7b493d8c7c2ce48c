#include <filesystem>

#include "core/repair/repair_fixture.h"
#include "formats/formats.h"
#include "runner/names.h"
#include "runner/session.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Editing : public Repair {
 protected:
  // y = -leaky(x) + w
  std::string chain() {
    OnnxGraph graph;
    graph.node("leak", "LeakyRelu", {graph.openInput("x", {Dim::named("batch"), 2})}, {{"alpha", 0.5}});
    folder.write("w.bin", std::string(asText(floats({2}, {10, 20}).bytes())));
    graph.output(graph.node(
        "y", "Add", {graph.node("minus", "Neg", {"leak"}), graph.externalConstant("w", {2}, "w.bin")}));
    return folder.write("model.onnx", graph.bytes());
  }
  static std::vector<double> valuesOf(const std::string& path, const std::string& input,
                                      const std::string& output) {
    const ModelPtr model = openModel(path);
    const auto ref = [&](const std::string& name) { return resolveName(*model, 0, nullptr, name)[0].ref; };
    return Session(model, {.feeds = {{ref(input), floats({1, 2}, {4, -4})}}})
        .run({ref(output)})[0]
        .toDoubles();
  }
};

TEST_F(Editing, EachEditOfAnOnnxModelHasItsEffect) {
  std::filesystem::create_directory(folder.path("elsewhere"));
  out = folder.path("elsewhere/out.onnx");
  jsonOf({"edit", chain(), "-o", out, "--dim", "batch=1", "--set", "leak:alpha=0.25", "--remove", "minus",
          "--add-output", "leak", "--rename", "x=image", "--rename", "y=sum"});
  EXPECT_EQ(valuesOf(out, "image", "sum"), (std::vector<double>{14, 19}));
  const nlohmann::json info = jsonOf({"info", out});
  EXPECT_EQ(info["inputs"][0]["shape"].dump(), "[1,2]");
  EXPECT_EQ(info["outputs"][1]["name"], "leak");
  EXPECT_EQ(jsonOf({"edit", out, "-o", folder.path("less.onnx"), "--drop-output", "sum"})["nodes"], 1);
}

TEST_F(Editing, RemovingTheLastNodeKeepsTheOutputsName) {
  jsonOf({"edit", chain(), "-o", out, "--remove", "y"});
  EXPECT_EQ(valuesOf(out, "x", "y"), (std::vector<double>{-4, 2}));
}

TEST_F(Editing, ABranchFollowsARenamedOrRemovedOuterTensor) {
  OnnxGraph branch, graph;
  branch.output(branch.node("inner", "Abs", {"doubled"}));
  graph.node("doubled", "Add", {graph.input("x", {1, 2}), "x"});
  graph.output(graph.node("y", "If", {graph.constant("flag", {}, {1}, DType::Bool)},
                          {{"then_branch", &branch}, {"else_branch", &branch}}));
  const std::string model = folder.write("model.onnx", graph.bytes());
  jsonOf({"edit", model, "-o", out, "--rename", "doubled=twice"});
  EXPECT_EQ(valuesOf(out, "x", "y"), (std::vector<double>{8, 8}));
  jsonOf({"edit", model, "-o", out, "--remove", "doubled"});
  EXPECT_EQ(valuesOf(out, "x", "y"), (std::vector<double>{4, 4}));
}

TEST_F(Editing, StrippingLeavesNoNoteAndOtherEditsLeaveThemAll) {
  const std::string model =
      folder.write("noted.onnx", readFile(chain()) +
                                     wire::Writer().text(6, "secret note").text(77, "unknown field").data());
  jsonOf({"edit", model, "-o", out, "--rename", "y=z"});
  EXPECT_THAT(readFile(out), testing::AllOf(HasSubstr("secret note"), HasSubstr("unknown field")));
  jsonOf({"edit", model, "-o", out, "--strip-metadata"});
  EXPECT_THAT(readFile(out), Not(HasSubstr("secret note")));
}

TEST_F(Editing, WhatCannotBeDoneIsRefusedAndNothingIsWritten) {
  const std::string model = chain(), before = readFile(model);
  const auto refusal = [&](const char* option, const char* value) {
    return errorOf({"edit", model, "-o", out, option, value});
  };
  EXPECT_THAT(refusal("--dim", "seq=3"), HasSubstr("it has batch"));
  EXPECT_THAT(refusal("--set", "leak:alpha=half"), HasSubstr("takes a number"));
  EXPECT_THAT(refusal("--set", "leak:alhpa=1"), HasSubstr("its op has alpha"));
  EXPECT_THAT(refusal("--rename", "leak=minus"), HasSubstr("is taken"));
  EXPECT_THAT(refusal("--drop-output", "y"), HasSubstr("no output"));
  EXPECT_FALSE(std::filesystem::exists(out));
  EXPECT_THAT(errorOf({"edit", model, "-o", model, "--strip-metadata"}), HasSubstr("has read this file"));
  EXPECT_EQ(readFile(model), before);
}

TEST_F(Editing, AnEditThatBreaksALaterNodeIsRefused) {
  OnnxGraph graph;
  graph.node("turned", "Transpose", {graph.input("x", {2, 3})});
  graph.output(graph.node("y", "MatMul", {"turned", graph.constant("w", {2, 1}, {1, 2})}));
  EXPECT_THAT(errorOf({"edit", folder.write("model.onnx", graph.bytes()), "-o", out, "--remove", "turned"}),
              HasSubstr("node 'y' (MatMul) would not run"));
}

TEST_F(Editing, AGraphDefTakesTheSameEdits) {
  TextGraph graph;
  graph.node("y", "Square",
             {graph.node("minus", "Neg", {graph.node("leak", "LeakyRelu", {graph.input("x", {-1, 2})})})});
  out = folder.path("out.pb");
  jsonOf({"edit", folder.write("model.pbtxt", graph.text()), "-o", out, "--dim", "d0=1", "--set",
          "leak:alpha=0.25", "--remove", "minus", "--rename", "x=image", "--add-output", "leak"});
  EXPECT_EQ(valuesOf(out, "image", "y"), (std::vector<double>{16, 1}));
  EXPECT_EQ(valuesOf(out, "image", "leak/output"), (std::vector<double>{4, -1}));
  EXPECT_EQ(jsonOf({"info", out})["inputs"][0]["shape"].dump(), "[1,2]");
}

TEST_F(Editing, FlatBuffersKeepAllThatWasNotEdited) {
  std::string lite;
  for (const auto& [key, tensor] : readNpz(testFile("core/formats/mslite/recorded/onnx.npz"))) {
    if (!key.ends_with("/model") || tensor.byteSize() <= lite.size()) continue;
    const std::string bytes(asText(tensor.bytes()));
    if (readModel(MappedFile::inMemory(key, bytes))->graphs.size() == 1) lite = bytes;
  }
  for (const std::string& path :
       {testFile("core/formats/tflite/recorded.tflite"), folder.write("model.ms", lite)}) {
    out = folder.path("out" + std::filesystem::path(path).extension().string());
    jsonOf({"edit", path, "-o", out});
    EXPECT_EQ(jsonOf({"diff", path, out, "--structure"})["changes"].size(), 0) << path;
    const ModelPtr model = openModel(path);
    const Graph& graph = model->graphs[0];
    jsonOf({"edit", path, "-o", out, "--rename", graph.valueName(graph.outputs[0]) + "=renamed"});
    const ModelPtr edited = openModel(out);
    EXPECT_EQ(resolveName(*edited, 0, edited->signature(""), "renamed").at(0).ref.value, graph.outputs[0]);
  }
}

}  // namespace
}  // namespace opscope::test
