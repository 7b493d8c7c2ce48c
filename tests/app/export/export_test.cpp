#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "formats/protobuf/writer.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string& graphText() {
  static const std::string text = R"(
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
           attr { key: "shape" value { shape { dim { size: -1 } dim { size: 4 } } } } }
    node { name: "net/a" op: "Relu" input: "x" }
    node { name: "net/b" op: "Tanh" input: "net/a" }
    node { name: "odd" op: "NoSuchOp" input: "net/b" })";
  return text;
}

std::set<std::string> filesIn(const std::string& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

struct Exported {
  ProgramResult result;
  nlohmann::json json;

  nlohmann::json box(const std::string& op) const {
    for (const nlohmann::json& entry : json["boxes"]) {
      if (entry["op"] == op) return entry;
    }
    return nlohmann::json::object();
  }
};

Exported exportJson(const std::string& model, std::vector<std::string> options) {
  const ScratchFolder folder;
  options.insert(options.begin(), {"export", model, "-o", folder.path("out.json")});
  Exported exported = {runOpscope(options)};
  EXPECT_EQ(exported.result.status, 0) << exported.result.err;
  exported.json = nlohmann::json::parse(readFile(folder.path("out.json")));
  return exported;
}

TEST(Export, EdgesCarryShapesAndNodesThatCannotRunAreMarked) {
  const ScratchFolder folder;
  const Exported exported = exportJson(folder.write("m.pbtxt", graphText()), {"--dim", "d0=7"});
  EXPECT_EQ(exported.json["edges"][1]["label"]["text"], "7×4");
  EXPECT_TRUE(exported.box("NoSuchOp").contains("refusal"));
  EXPECT_FALSE(exported.box("Tanh").contains("refusal"));
}

TEST(Export, ExpandAndFocusChooseWhatShows) {
  const ScratchFolder folder;
  const std::string model = folder.write("m.pbtxt", graphText());
  EXPECT_EQ(exportJson(model, {"--expand", "0"}).box("net")["nodes"], 2);
  EXPECT_EQ(exportJson(model, {"--expand", "1"}).json["groups"][0]["name"], "net");
  EXPECT_EQ(exportJson(model, {"--focus", "net"}).json["boxes"].size(), 4U);
}

TEST(Export, ABatchGoesOnAfterABadFileAndKeepsNamesApart) {
  const ScratchFolder folder;
  for (const char* name : {"a", "b", "c/deep"}) std::filesystem::create_directories(folder.path(name));
  folder.write("c/deep/model.pbtxt", graphText());
  folder.write("c/broken.onnx", "<html>");
  folder.write("c/notes.md", "no model");
  const ProgramResult result = runOpscope({"export", folder.write("a/model.pbtxt", graphText()),
                                           folder.write("b/Model.pbtxt", graphText()), folder.path("c"), "-o",
                                           folder.path("out"), "--format", "svg"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("broken.onnx: it is an HTML page"));
  EXPECT_THAT(result.err, HasSubstr("exported 3 of 4 models"));
  EXPECT_THAT(filesIn(folder.path("out")), ElementsAre("a-model.svg", "b-Model.svg", "deep-model.svg"));
  EXPECT_EQ(readFile(folder.path("out/a-model.svg")), readFile(folder.path("out/b-Model.svg")));
}

TEST(Export, AWrongRequestIsRefusedAndWritesNothing) {
  const ScratchFolder folder;
  const std::string model = folder.write("model.json", graphText());
  const std::string overlay = folder.write("values.json", R"({"results": {"odd": {"value": 1}}})");
  const std::string out = folder.path("out.svg");
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"-o", model}, "has read this file"},
      {{"-o", overlay, "--overlay", overlay}, "has read this file"},
      {{"-o", folder.path("out.jpg")}, "must end in"},
      {{model, "-o", out}, "need a folder"},
      {{"-o", out, "--format", "dot"}, "does not agree"},
      {{"-o", out, "--expand", "some"}, "a depth, a module or a group"},
      {{"-o", out, "--focus", "net/c"}, "the nearest are"},
      {{"-o", out, "--overlay", folder.path("none.csv")}, "none.csv"},
      {{"-o", folder.path("none/out.svg")}, "cannot write"}};
  for (auto [arguments, message] : cases) {
    arguments.insert(arguments.begin(), {"export", model});
    const ProgramResult result = runOpscope(arguments);
    EXPECT_EQ(result.status, 2) << message;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
  EXPECT_THAT(filesIn(folder.path()), ElementsAre("model.json", "values.json"));
  EXPECT_EQ(readFile(model), graphText());
}

// tools/record/onnx_profile.py made both files. The times are the medians of the three runs in the profile.
TEST(Export, PaintsAProfileThatOnnxRuntimeWrote) {
  const Exported exported = exportJson(testFile("app/export/profiled.onnx"),
                                       {"--overlay", testFile("app/export/onnx_runtime_profile.json")});
  EXPECT_EQ(exported.box("Relu")["note"],
            "36 µs");  // Fused with the convolution, and named after its result.
  EXPECT_EQ(exported.box("Softmax")["note"], "15 µs");
  EXPECT_EQ(exported.box("Pow")["note"], "26 µs");
  EXPECT_THAT(exported.result.err, HasSubstr("1 of the overlay's names matches nothing: 'ReorderOutput'"));
}

// The names are those that ONNX Runtime 1.32 gives to a function's nodes.
TEST(Export, PaintsEachCallOfALocalFunctionWithItsOwnTimes) {
  using wire::Writer;
  const auto node = [](const char* op, const char* in, const char* out) {
    return Writer().text(1, in).text(2, out).text(4, op);
  };
  const Writer function = Writer()
                              .text(1, "Block")
                              .text(10, "local")
                              .text(4, "i")
                              .text(5, "o")
                              .message(7, node("Exp", "i", "t").text(3, "act"))
                              .message(7, node("Tanh", "t", "o"));
  const Writer graph = Writer()
                           .message(1, node("Block", "x", "a").text(7, "local"))
                           .message(1, node("Block", "a", "y").text(7, "local"))
                           .message(11, Writer().text(1, "x"))
                           .message(12, Writer().text(1, "y"));
  const ScratchFolder folder;
  const std::string model = folder.write("m.onnx", Writer()
                                                       .integer(1, 8)
                                                       .message(7, graph)
                                                       .message(8, Writer().integer(2, 18))
                                                       .message(25, function)
                                                       .data());
  const std::string profile =
      folder.write("p.json", R"([{"name": "_inlfunc_Block_token_0_act_kernel_time", "dur": 30},
      {"name": "_inlfunc_Block_act_kernel_time", "dur": 10}, {"name": "Tanh_3_kernel_time", "dur": 20}, {"name": "Tanh_5_kernel_time", "dur": 40}])");
  const Exported exported = exportJson(model, {"--overlay", profile, "--expand", "all"});
  std::vector<std::string> notes;
  for (const nlohmann::json& box : exported.json["boxes"]) {
    if (box["op"] == "Exp" || box["op"] == "Tanh") notes.push_back(box["note"]);
  }
  EXPECT_THAT(notes, ElementsAre("10 µs", "20 µs", "30 µs", "40 µs"));
}

TEST(Export, TakesHslColoursAndPythonsNaN) {
  const ScratchFolder folder;
  const std::string data =
      folder.write("d.json", R"json({"results": {"net/a": {"value": NaN}, "NaN \" NaN": {"value": -Infinity},
      "net/b": {"value": 1, "bgColor": "hsl(210deg, 50%, 40%)"}}})json");
  const ProgramResult result = runOpscope({"export", folder.write("m.pbtxt", graphText()), "--overlay", data,
                                           "--expand", "all", "-o", folder.path("p.svg")});
  EXPECT_THAT(result.err, HasSubstr("'NaN \" NaN'"));
  EXPECT_THAT(readFile(folder.path("p.svg")),
              testing::AllOf(HasSubstr("#336699"), testing::ContainsRegex(">[nN]a[nN]<")));
}

TEST(Export, PaintsItsOwnOverlays) {
  const auto painted = [](const char* overlay) {
    return exportJson(testFile("app/export/profiled.onnx"), {"--overlay", overlay});
  };
  EXPECT_EQ(painted("parameters").box("Conv")["value"], 16 * 3);
  EXPECT_EQ(painted("flops").box("Conv")["value"], 2 * 16 * 3 * 8 * 8);
  EXPECT_GT(painted("profile").box("Conv")["value"], 0);
  EXPECT_EQ(painted("plan").box("Conv")["note"], "Group 1");
}

}  // namespace
}  // namespace opscope::test
