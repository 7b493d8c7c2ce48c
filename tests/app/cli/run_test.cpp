#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/json_output.h"
#include "support/onnx_graph.h"
#include "support/testing.h"
#include "support/text_graph.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class CommandLine : public testing::Test {
 protected:
  void SetUp() override {
    TextGraph graph;
    graph.node("a=b/root", "Sqrt", {graph.input("x", {-1, 2})});
    graph.node("halves", "Split", {graph.ints("axis", {}, {1}), "x"}, {{"num_split", "i: 2"}});
    graph.node("odd", "Mystery", {"x"});
    model = folder.write("模型 v2.PBTXT", graph.text());
    input = folder.write("x.npy", encodeNpy(floats({2, 2}, {0, 4, 16, -1})));
  }

  static std::string errorOf(const std::vector<std::string>& arguments) {
    const ProgramResult result = runOpscope(arguments);
    EXPECT_EQ(result.status, 2);
    EXPECT_EQ(result.out, "");
    return result.err.substr(result.err.rfind('\n', result.err.size() - 2) + 1);  // Notes come before it.
  }

  ScratchFolder folder;
  std::string model;
  std::string input;
};

TEST_F(CommandLine, InfoCountsOpsAndSaysWhatCannotRun) {
  const nlohmann::json info = jsonOf({"info", model, "--dim", "d0=5"});
  EXPECT_EQ(info["nodes"], 5);
  EXPECT_EQ(info["ops"]["Sqrt"], 1);
  EXPECT_EQ(info["inputs"][0]["shape"].dump(), "[5,2]");
  EXPECT_EQ(info["cannot_run"][0]["nodes"][0], "odd");
}

TEST_F(CommandLine, RunPrintsStatisticsOfTheFiniteValues) {
  const nlohmann::json tensor =
      jsonOf({"run", model, "--node", "a=b/root", "--input", "x=" + input})["tensors"][0];
  EXPECT_EQ(tensor["shape"].dump(), "[2,2]");
  EXPECT_EQ(tensor["max"], 4);
  EXPECT_EQ(tensor["mean"], 2);
  EXPECT_EQ(tensor["nan"], 1);
  EXPECT_EQ(tensor["zeros"], 1);
}

TEST_F(CommandLine, RunSavesUnderTheNamesGiven) {
  const std::string path = folder.path("out.npz");
  jsonOf({"run", model, "--node", "halves", "--node", "x:0", "--input", input, "--save", path});
  const NamedTensors saved = readNpz(path);
  ASSERT_EQ(saved.size(), 3);
  EXPECT_EQ(saved[1].first, "halves:1");
  EXPECT_TRUE(isClose(saved[1].second, floats({2, 1}, {4, -1})));
  EXPECT_EQ(saved[2].first, "x:0");
}

TEST_F(CommandLine, AnyTensorCanBeFedInEveryWay) {
  const auto largest = [&](const std::string& option, const std::string& feed) {
    return jsonOf({"run", model, "--node", "a=b/root", option, feed})["tensors"][0]["max"];
  };
  EXPECT_EQ(largest("--input", "a=b/root=" + input), 16);
  EXPECT_EQ(largest("--fill", "x=9"), 3);
  EXPECT_EQ(largest("--input",
                    "x=" + folder.write("x.bin", std::string(asText(floats({4}, {1, 1, 25, 1}).bytes())))),
            5);
  writeNpz(folder.path("all.npz"), {{"x", floats({1, 2}, {49, 1})}});
  EXPECT_EQ(largest("--input", folder.path("all.npz")), 7);
}

TEST_F(CommandLine, SaysThatAnInputWasGenerated) {
  EXPECT_THAT(runOpscope({"run", model, "--node", "a=b/root"}).err,
              HasSubstr("generated float32[1, 2] from seed 0"));
}

TEST_F(CommandLine, BadInputGivesOneMessageWithFileNodeAndCause) {
  EXPECT_THAT(errorOf({"info", folder.path("absent.pb")}),
              AllOf(HasSubstr("absent.pb"), HasSubstr("No such file")));
  EXPECT_THAT(errorOf({"info", folder.write("noise.pb", "\x01\x02\x03 noise")}), HasSubstr("noise.pb"));
  EXPECT_THAT(errorOf({"run", model, "--node", "odd"}),
              AllOf(HasSubstr(model), HasSubstr("node 'odd' (Mystery)")));
  EXPECT_THAT(errorOf({"run", model, "--node", "halfs"}), HasSubstr("the nearest are 'halves'"));
  EXPECT_THAT(errorOf({"run", model, "--input", folder.write("bad.npy", encodeNpy(floats({3}, {1, 2, 3})))}),
              HasSubstr("[d0, 2], but [3]"));
  EXPECT_THAT(errorOf({"run", model, "--dim", "batch=2"}), HasSubstr("they have d0"));
  EXPECT_THAT(errorOf({"run", model, "--seed", "x"}), HasSubstr("--seed"));
  EXPECT_THAT(errorOf({"run", model, "--node", "x", "--save", model}), HasSubstr("has read this file"));
  EXPECT_THAT(errorOf({"run", model, "--node", "x", "--save", folder.path("absent/out.npz")}),
              HasSubstr("out.npz"));
}

TEST_F(CommandLine, NanEndsWithOneWhenItFindsACulprit) {
  EXPECT_EQ(jsonOf({"nan", model, "--node", "a=b/root", "--input", input}, 1)["culprit"], "a=b/root");
  EXPECT_TRUE(jsonOf({"nan", model, "--node", "a=b/root"})["culprit"].is_null());
}

TEST_F(CommandLine, NanRoundsToBfloat16) {
  const std::string huge = folder.write("huge.npy", encodeNpy(floats({1, 2}, {1e6, 3.4e38})));
  const std::string large = folder.write("large.npy", encodeNpy(floats({1, 2}, {1e6, 1})));
  EXPECT_EQ(jsonOf({"nan", model, "--node", "a=b/root", "--bf16", "--input", huge}, 1)["culprit"], "x");
  EXPECT_EQ(jsonOf({"nan", model, "--node", "a=b/root", "--fp16", "--input", large}, 1)["culprit"], "x");
  EXPECT_TRUE(jsonOf({"nan", model, "--node", "a=b/root", "--bf16", "--input", large})["culprit"].is_null());
}

TEST_F(CommandLine, AWholeArchiveFeedsOnlyInputs) {
  writeNpz(folder.path("both.npz"), {{"x", floats({1, 2}, {4, 9})}, {"a=b/root", floats({1, 2}, {0, 0})}});
  const std::vector<std::string> run = {"run",      model,     "--node",
                                        "a=b/root", "--input", folder.path("both.npz")};
  EXPECT_EQ(jsonOf(run)["tensors"][0]["max"], 3);
  EXPECT_THAT(runOpscope(run).err, HasSubstr("left out 'a=b/root'"));
  writeNpz(folder.path("both.npz"), {{"a=b/root", floats({1, 2}, {0, 0})}});
  EXPECT_THAT(errorOf(run), HasSubstr("holds no input"));
}

TEST_F(CommandLine, SaysThatInputsWereGeneratedBesideAVerdictAndAFailure) {
  for (const std::vector<std::string>& command :
       {std::vector<std::string>{"nan", model}, {"diff", model, model}, {"run", model}}) {
    std::vector<std::string> arguments = command;
    arguments.insert(arguments.end(), {"--node", "odd", "--node", "a=b/root"});
    const ProgramResult result = runOpscope(arguments);
    EXPECT_EQ(result.status, 2) << command[0];
    EXPECT_THAT(result.err, HasSubstr("generated")) << command[0];
  }
  EXPECT_THAT(runOpscope({"nan", model, "--node", "a=b/root"}).out, HasSubstr("inputs were generated"));
}

TEST_F(CommandLine, EveryCommandThatRunsAModelPrintsItsProblems) {
  OnnxGraph graph;
  graph.output(graph.node("y", "Relu", {graph.input("x", {2})}));
  const std::string future = folder.write("future.onnx", graph.bytes(999));
  for (const char* command : {"run", "plan", "profile", "nan"})
    EXPECT_THAT(runOpscope({command, future}).err, HasSubstr("999")) << command;
  EXPECT_THAT(runOpscope({"diff", future, future}).err, HasSubstr("999"));
}

TEST_F(CommandLine, DiffTriesEverySampleInAFolder) {
  const auto activation = [&](const std::string& op) {
    TextGraph graph;
    graph.node("y", op, {graph.input("x", {2})});
    return folder.write(op + ".pbtxt", graph.text());
  };
  const std::vector<std::string> diff = {"diff", activation("Relu"), activation("Relu6"), "--input",
                                         "x=" + folder.path("samples")};
  folder.write("samples/1.npy", encodeNpy(floats({2}, {1, 2})));
  EXPECT_TRUE(jsonOf(diff)["first_divergence"].is_null());
  folder.write("samples/2.npy", encodeNpy(floats({2}, {1, 9})));
  const nlohmann::json report = jsonOf(diff, 1);
  EXPECT_EQ(report["first_divergence"]["a"], "y");
  EXPECT_EQ(report["verdict"], "diverges");
  std::vector<std::string> drawing = diff;
  drawing.insert(drawing.end(), {"--svg", folder.path("errors.svg")});
  EXPECT_THAT(runOpscope(drawing).out, testing::StartsWith("Diverges"));
  EXPECT_THAT(readFile(folder.path("errors.svg")), HasSubstr("Verdict: diverges"));
  EXPECT_EQ(report["samples"], 2);
  EXPECT_EQ(report["pairs"][0]["max_error"], 3);
}

}  // namespace
}  // namespace opscope::test
