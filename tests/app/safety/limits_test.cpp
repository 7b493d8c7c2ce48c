#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/limits.h"
#include "formats/flatbuffer/flat_spec.h"
#include "formats/protobuf/writer.h"
#include "resource_cap.h"
#include "support/testing.h"
#include "support/text_graph.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using testing::HasSubstr;
using wire::Writer;

std::string repeated(const std::string& text, int64_t count) {
  std::string all;
  all.reserve(text.size() * count);
  while (count-- > 0) all += text;
  return all;
}

// Functions f0, f1 and so on, each of which calls the next `calls` times.
std::string callingGraph(int functions, int calls) {
  TextGraph graph;
  graph.node("y", "f0", {graph.input("x", {2})});
  graph.append("library {");
  for (int i = 0; i <= functions; ++i) {
    graph.append(
        fmt::format("function {{ signature {{ name: 'f{}' input_arg {{ name: 'x' type: DT_FLOAT }} "
                    "output_arg {{ name: 'y' type: DT_FLOAT }} }}",
                    i));
    std::string last = "x";
    for (int call = 0; call < calls && i < functions; ++call) {
      graph.append(fmt::format("node_def {{ name: 'c{}' op: 'f{}' input: '{}' }}", call, i + 1, last));
      last = fmt::format("c{}:y:0", call);
    }
    graph.append(fmt::format("ret {{ key: 'y' value: '{}' }} }}\n", last));
  }
  return graph.text() + "}";
}

// Every command runs with 2 GB of address space, so a refusal must come before the memory is spent.
class Limits : public testing::Test {
 protected:
  void SetUp() override {
#ifdef OPSCOPE_SANITIZED
    GTEST_SKIP() << "a sanitizer reserves more address space than the cap allows";
#endif
  }

  ProgramResult opscope(const std::string& command, const std::string& content,
                        std::vector<std::string> options = {}) {
    options.insert(options.begin(), {command, folder.write("model", content)});
    if (command == "export") options.insert(options.end(), {"-o", folder.path("out.json")});
    if (command != "export" && command != "info") options.insert(options.end(), {"--threads", "2"});
    const ResourceCap memory(RLIMIT_AS, rlim_t{2} << 30);
    return runOpscope(options);
  }

  void expectRefusal(const std::string& command, const std::string& content, const std::string& message,
                     const std::vector<std::string>& options = {}) {
    const ProgramResult result = opscope(command, content, options);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(message));
  }

  ScratchFolder folder;
};

TEST_F(Limits, NodesAreCountedBeforeTheyAreRead) {
  constexpr int64_t count = limits::nodesPerModel + 1;
  const std::string message = "more than the limit of 5000000 nodes";
  const Writer node = Writer().text(1, "a").text(2, "NoOp");
  expectRefusal("info", repeated(Writer().message(1, node).data(), count), message);
  const std::string function = repeated(Writer().message(3, node).data(), count);
  expectRefusal("info", Writer().message(1, node).message(2, Writer().text(1, function)).data(), message);
  const std::string onnxNodes = repeated(Writer().message(1, Writer().text(4, "A")).data(), count);
  expectRefusal("info", Writer().integer(1, 8).text(7, onnxNodes).data(), message);

  const FlatSpec subgraph = FlatSpec().sharedTables(3, {}, count);
  expectRefusal("info", FlatSpec().scalar<uint32_t>(0, 3).tables(2, {subgraph}).finish("TFL3"), message);
  expectRefusal("info", FlatSpec().sharedTables(6, {}, count).tables(7, {{}}).finish("MSL2"), message);
  const FlatSpec variable = FlatSpec().table(0, FlatSpec().scalar<int32_t>(0, 1)).string(1, "v");
  expectRefusal("info", FlatSpec().tables(1, {variable}).sharedTables(2, {}, count).finish(), message);
}

TEST_F(Limits, TensorsAreCountedBeforeTheyAreRead) {
  const std::string node = Writer().text(4, "Split").data() + repeated(Writer().text(2, "t").data(), 1000);
  expectRefusal("info",
                Writer().integer(1, 8).text(7, repeated(Writer().text(1, node).data(), 10'001)).data(),
                "limit of 10000000 tensors");
  const Writer eight = Writer().text(1, "num").message(2, Writer().integer(3, 8));
  const Writer unpack = Writer().text(1, "a").text(2, "Unpack").message(5, eight);
  expectRefusal("info", repeated(Writer().message(1, unpack).data(), 1'250'001), "limit of 10000000 tensors");
}

TEST_F(Limits, AFewBytesCannotStandForMillionsOfOutputs) {
  TextGraph counted;
  TextGraph read;
  for (int i = 0; i < 1000; ++i) {
    const std::string name = "n" + std::to_string(i);
    counted.node(name, "Unpack", {}, {{"num", "i: 99999"}});
    read.node(name + "/reader", "Neg", {read.node(name, "NobodyKnowsThis", {}) + ":99999"});
  }
  expectRefusal("info", counted.text(), "limit of 1000000 outputs");
  expectRefusal("info", read.text(), "limit of 1000000 outputs");
}

TEST_F(Limits, CountedLoopsThatMultiplyAreRefusedBeforeTheyRun) {
  const auto loopOver = [](const std::string& input, const Writer& inner, const std::string& tag) {
    Writer body = Writer()
                      .message(1, inner)
                      .message(12, Writer().text(1, "go" + tag))
                      .message(12, Writer().text(1, "y" + tag));
    for (const char* name : {"i", "go", "x"}) body.message(11, Writer().text(1, name + tag));
    return Writer()
        .text(1, "count")
        .text(1, "")
        .text(1, "x" + input)
        .text(2, "y" + input)
        .text(4, "Loop")
        .message(5, Writer().text(1, "body").integer(20, 5).message(6, body));
  };
  const Writer inner = loopOver("1", Writer().text(1, "x2").text(2, "y2").text(4, "Neg"), "2");
  const Writer type = Writer().message(1, Writer().integer(1, 1).message(2, Writer()));
  const Writer graph = Writer()
                           .message(1, loopOver("", inner, "1"))
                           .message(5, Writer().integer(2, 7).text(8, "count").integer(7, 50'000))
                           .message(11, Writer().text(1, "x").message(2, type))
                           .message(12, Writer().text(1, "y"));
  expectRefusal("run", Writer().integer(1, 8).message(7, graph).message(8, Writer().integer(2, 17)).data(),
                "with its loops unrolled it is past the limit");
}

TEST_F(Limits, NestingIsRefused) {
  expectRefusal("info", "node { " + repeated("attr { value { func { ", 100'000), "limit of 100");
  expectRefusal("run", callingGraph(1000, 1), "calls nest past the limit of 100");
}

TEST_F(Limits, CallsThatMultiplyAreRefusedButStillDrawn) {
  const std::string graph = callingGraph(60, 2);
  expectRefusal("run", graph, "past the limit of 8000000 steps");
  EXPECT_THAT(opscope("info", graph).out, HasSubstr("past the limit of 8000000 steps"));
  EXPECT_EQ(opscope("export", graph).status, 0);
}

TEST_F(Limits, ARunThatIsTooLargeSaysWhatItNeeds) {
  TextGraph graph;
  graph.node("y", "Fill", {graph.ints("shape", {2}, {1 << 15, 1 << 15}), graph.floats("one", {}, {1})});
  expectRefusal("run", graph.text(), "the run needs 4.29 GB of memory");
  TextGraph huge;
  huge.node("y", "Neg", {huge.input("x", {1 << 20, 1 << 20})});
  expectRefusal("run", huge.text(), "the limit for one tensor is 64 GiB", {"--fill", "x=1"});
}

TEST_F(Limits, AnArchiveIsRefusedByTheSizeThatItClaims) {
  writeNpz(folder.path("x.npz"), {{"x", floats({2}, {1, 2})}});
  std::string archive = readFile(folder.path("x.npz"));
  constexpr size_t fourthByteOfSize = 58;  // In the entry of "x.npy" in the archive's directory.
  archive[archive.find("PK\1\2") + fourthByteOfSize] = 0x70;
  TextGraph graph;
  graph.node("y", "Neg", {graph.input("x", {2})});
  expectRefusal("run", graph.text(), "it unpacks to 1.88 GB", {"--input", folder.write("x.npz", archive)});
}

TEST_F(Limits, ManyVariablesCostLittleEach) {
  TextGraph graph;
  std::vector<std::string> after;
  graph.input("x", {});
  for (int i = 0; i < 20'000; ++i) {
    const std::string name = "v" + std::to_string(i);
    graph.node(name, "VariableV2", {}, {{"dtype", "type: DT_FLOAT"}, {"shape", shapeAttribute({})}});
    after.insert(after.begin(), {name, "x"});
    after = {"^" + graph.node(name + "/set", "AssignAdd", after)};
    graph.node(name + "/Assign", "Assign", {name, graph.floats(name + "/first", {}, {1})});
  }
  graph.node("y", "Neg", {"v7", after[0]});
  const ProgramResult result = opscope("run", graph.text(), {"--node", "y", "--fill", "x=41"});
  EXPECT_THAT(result.out, HasSubstr("-42")) << result.err;
}

// A stack of 256 KB leaves this chain less for each node than the usual 8 MB leave a chain of a million.
TEST_F(Limits, NoCommandRecursesAlongAChain) {
  constexpr int length = 40'000;
  TextGraph graph;
  std::string last = graph.input("x", {2});
  for (int i = 0; i < length; ++i)
    last = graph.node("n" + std::to_string(i), i % 2 == 0 ? "Neg" : "Abs", {last});
  const std::vector<std::vector<std::string>> commands = {
      {"info"},
      {"run"},
      {"plan"},
      {"nan"},
      {"profile", "--repeat", "1"},
      {"export"},
      {"export", "--expand", "all"},
      {"diff", folder.path("model")},
      {"extract", "--from", "n0", "-o", folder.path("part.pb")}};
  const ResourceCap stack(RLIMIT_STACK, 256 << 10);
  for (const std::vector<std::string>& words : commands) {
    const ProgramResult result = opscope(words[0], graph.text(), {words.begin() + 1, words.end()});
    EXPECT_EQ(result.status, 0) << words[0] << ": " << result.err;
  }
}

}  // namespace
}  // namespace opscope::test
