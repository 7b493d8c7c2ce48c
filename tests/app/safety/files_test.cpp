#include <gmock/gmock.h>

#include <filesystem>

#include "formats/protobuf/writer.h"
#include "resource_cap.h"
#include "support/testing.h"
#include "support/text_graph.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using wire::Writer;
using Words = std::vector<std::string>;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string smallGraph() {
  TextGraph graph;
  graph.node("y", "Mul", {graph.input("x", {2}), graph.floats("w", {2}, {0.5, 1.5})});
  return "# A comment.\n" + graph.text();
}

// Every text of this ONNX model holds `odd`.
std::string modelNamed(const std::string& odd, const std::string& lastOp) {
  const auto node = [&](const std::string& op, const std::string& in, const std::string& out) {
    return Writer()
        .text(1, in + odd)
        .text(2, out + odd)
        .text(3, "scope" + odd + "/" + out)
        .text(4, op)
        .text(6, odd);
  };
  const Writer type =
      Writer().message(1, Writer().integer(1, 1).message(2, Writer().message(1, Writer().text(2, odd))));
  Writer graph;
  graph.message(1, node("Log", "x", "a")).message(1, node(lastOp, "a", "y"));
  graph.message(
      1, node(odd, "a", "z").text(7, odd).message(5, Writer().text(1, odd).integer(20, 3).text(4, odd)));
  graph.message(11, Writer().text(1, "x" + odd).message(2, type)).message(12, Writer().text(1, "y" + odd));
  const Writer property = Writer().text(1, odd).text(2, odd);
  return Writer()
      .integer(1, 8)
      .text(2, odd)
      .message(7, graph)
      .message(8, Writer().integer(2, 17))
      .message(14, property)
      .data();
}

TEST(Names, StayTextInEveryCommandAndPicture) {
  // A terminal's escape, its bell and its one-byte escape, a switch to right-to-left, and markup.
  const Words active = {"\x1b", "\x07", "\xc2\x9b", {'\xe2', '\x80', '\xae'}};
  const std::string odd = active[0] + "[2J" + active[1] + active[2] + active[3] + "<script>\"\\";
  const ScratchFolder folder;
  const std::string model = folder.write("a.onnx", modelNamed(odd, "Sqrt"));
  const std::string other = folder.write("b.onnx", modelNamed(odd, "Tanh"));
  const auto expectHarmless = [&](const std::string& text) {
    EXPECT_THAT(text, HasSubstr("script"));
    for (const std::string& bytes : active) EXPECT_THAT(text, Not(HasSubstr(bytes)));
  };
  for (const Words& words : std::vector<Words>{{"info", model},
                                               {"run", model},
                                               {"plan", model},
                                               {"profile", model},
                                               {"nan", model},
                                               {"diff", model, other},
                                               {"diff", model, other, "--structure"},
                                               {"extract", model, "-o", folder.path("part.onnx")},
                                               {"run", model, "--node", "y" + active[0] + "[2J<script>"}}) {
    for (const bool json : {false, true}) {
      SCOPED_TRACE(words[0] + (json ? " --json" : ""));
      Words all = words;
      if (json) all.emplace_back("--json");
      const ProgramResult result = runOpscope(all);
      expectHarmless(result.out + result.err);
    }
  }
  for (const std::string name : {"p.svg", "p.dot", "p.json"}) {
    ASSERT_EQ(runOpscope({"export", model, "-o", folder.path(name), "--names", "--attributes"}).status, 0);
    expectHarmless(readFile(folder.path(name)));
  }
  EXPECT_THAT(readFile(folder.path("p.svg")), Not(HasSubstr("<script")));
}

TEST(SavedFiles, GiveTheResultOfACleanOne) {
  const ScratchFolder folder;
  const std::string x = encodeNpy(floats({2}, {2, 4}));
  const ProgramResult clean =
      runOpscope({"run", folder.write("m.pbtxt", smallGraph()), "--input", "x=" + folder.write("x.npy", x)});
  ASSERT_THAT(clean.out, HasSubstr("3.5"));
  const std::string input = "x=" + folder.write("Mes données/ENTRÉE 1.NPY", x);
  for (const std::string& text : {"\xef\xbb\xbf" + smallGraph(), replaced(smallGraph(), "\n", "\r\n"),
                                  replaced(smallGraph(), "\n", "\r")}) {
    const ProgramResult result =
        runOpscope({"run", folder.write("模型 v2/MODEL.PBTXT", text), "--input", input});
    EXPECT_EQ(result.out, clean.out) << result.err;
  }
  ASSERT_EQ(
      runOpscope({"export", folder.path("模型 v2/MODEL.PBTXT"), "-o", folder.path("Bild ä.SVG")}).status, 0);
  EXPECT_THAT(readFile(folder.path("Bild ä.SVG")), HasSubstr("<svg"));
  ASSERT_EQ(
      runOpscope({"run", folder.path("m.pbtxt"), "--input", input, "--save", folder.path("Y ü.NPZ")}).status,
      0);
  EXPECT_TRUE(isClose(readNpz(folder.path("Y ü.NPZ")).at(0).second, floats({2}, {1, 6})));
}

// A cap on the size of files fails a write part of the way, as a full disk does.
TEST(FullDisk, GivesAnErrorAndLeavesTheOldFile) {
  const ScratchFolder folder;
  TextGraph graph;
  std::string last = graph.node("y", "Mul", {graph.input("x", {1000}), graph.weights("w", {1000}, 1)});
  for (const char* op : {"Neg", "Abs", "Sqrt", "Exp", "Tanh", "Sin", "Cos", "Relu"})
    last = graph.node(op, op, {last});
  const std::string model = folder.write("model/m.pbtxt", graph.text());
  std::vector<std::pair<Words, std::string>> cases = {{{"run", "--save"}, "o.npz"},
                                                      {{"run", "--save"}, "o.npy"},
                                                      {{"extract", "-o"}, "o.pb"},
                                                      {{"export", "-o"}, "o.svg"},
                                                      {{"export", "-o"}, "o.json"}};
#ifdef OPSCOPE_WINDOW
  cases.insert(cases.end(), {{{"export", "-o"}, "o.png"}, {{"export", "-o"}, "o.pdf"}});
#endif
  const std::string old = "Extracted by opscope";  // Extracting replaces only an earlier part.
  for (const auto& [words, name] : cases) {
    const std::string own = name + ".folder/";
    const std::string path = folder.write(own + name, old);
    const ProgramResult result = [&, command = words] {
      const ResourceCap disk(RLIMIT_FSIZE, 1100);  // Clang's OpenMP makes a file of 1024 bytes.
      return runOpscope({command[0], model, command[1], path});
    }();
    EXPECT_EQ(result.status, 2) << name;
    EXPECT_THAT(result.err, HasSubstr(name + ": "));
    EXPECT_EQ(readFile(path), old);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path(own)), {}), 1) << name;
  }
}

}  // namespace
}  // namespace opscope::test
