#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/testing.h"
#include "support/text_graph.h"

namespace opscope::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

std::string node(const std::string& name, const std::string& op, const Words& inputs,
                 const std::string& more = "") {
  std::string text = "node { name: '" + name + "' op: '" + op + "' ";
  for (const std::string& input : inputs) text.append("input: '").append(input).append("' ");
  return text + more + " }\n";
}

std::string placeholder(const std::string& name, int rows, int columns) {
  return node(
      name, "Placeholder", {},
      "attr { key: 'dtype' value { type: DT_FLOAT } } attr { key: 'shape' value { shape { dim { size: " +
          std::to_string(rows) + " } dim { size: " + std::to_string(columns) + " } } } }");
}

class PlanCommands : public testing::Test {
 protected:
  const ScratchFolder folder_;
  // Out of order, as files may be. `second` has two readers.
  const std::string model_ = folder_.write(
      "model.pbtxt", node("out", "AddV2", {"second", "share"}) + placeholder("x", 4, 8) +
                         placeholder("w", 8, 8) + node("first", "MatMul", {"x", "w"}) +
                         node("scaled", "Mul", {"first", "x"}) + node("active", "Relu", {"scaled"}) +
                         node("same", "Identity", {"active"}) + node("second", "MatMul", {"same", "w"}) +
                         node("share", "Softmax", {"second"}));

  ProgramResult call(Words arguments) const {
    arguments.insert(arguments.begin() + 1, model_);
    return runOpscope(arguments);
  }

  // Each group as the names of its nodes.
  Words groups(Words options) const {
    options.insert(options.begin(), {"plan", "--json"});
    const json report = json::parse(call(options).out);
    Words groups;
    for (const json& group : report["groups"]) {
      std::string& names = groups.emplace_back();
      for (const json& member : group["nodes"]) names.append(names.empty() ? "" : " ").append(member["name"]);
    }
    return groups;
  }
};

TEST_F(PlanCommands, EachModeGroupsTheModelsOwnNodes) {
  EXPECT_THAT(groups({"--fuse=none"}),
              ElementsAre("first", "scaled", "active", "same", "second", "share", "out"));
  EXPECT_THAT(groups({"--fuse=matmul"}),
              ElementsAre("first scaled", "active", "same", "second", "share", "out"));
  EXPECT_THAT(groups({}), ElementsAre("first scaled active", "second", "share", "out"));
}

TEST_F(PlanCommands, ATensorThatIsAskedForOrFedEndsAGroup) {
  for (const std::string mode : {"--fuse=matmul", "--fuse=all"}) {
    EXPECT_THAT(groups({mode, "--node=first", "--node=scaled"}), ElementsAre("first", "scaled"));
    EXPECT_THAT(groups({mode, "--fill=second=1"}), ElementsAre("share", "out"));
  }
}

TEST_F(PlanCommands, AnInputLeftAtItsDefaultIsNotFolded) {
  TextGraph graph;
  graph.node("made", "Log", {graph.floats("stored", {2}, {1, -1})});
  graph.node("x", "PlaceholderWithDefault", {"made"},
             {{"dtype", "type: DT_FLOAT"}, {"shape", shapeAttribute({2})}});
  graph.node("out", "AddV2", {graph.node("read", "Neg", {"x"}), graph.node("folded", "Neg", {"made"})});
  folder_.write("model.pbtxt", graph.text());
  EXPECT_THAT(groups({}), ElementsAre("read out"));
  EXPECT_EQ(json::parse(call({"profile", "--json", "--repeat=1"}).out)["groups"][0]["flops"], 4);
  EXPECT_EQ(json::parse(call({"nan", "--json", "--node=read"}).out)["culprit"], "made");
}

TEST_F(PlanCommands, TheListingNumbersGroupsAndNodes) {
  EXPECT_EQ(call({"plan", "--fuse=matmul", "--node=active"}).out,
            "Group 1:\n  Order: 0, OP Type: MatMul, Name: first\n  Order: 1, OP Type: Mul, Name: scaled\n\n"
            "Group 2:\n  Order: 2, OP Type: Relu, Name: active\n");
}

TEST_F(PlanCommands, AProfileAccountsForEveryKernel) {
  const std::string trace = folder_.path("trace.json");
  const json report = json::parse(call({"profile", "--json", "--repeat=3", "--trace", trace}).out);
  EXPECT_GT(report["total_ms"], 0);
  EXPECT_EQ(report["repeat"], 3);
  EXPECT_EQ(report["nodes"].size(), 7);
  EXPECT_EQ(report["groups"][0]["flops"], 2 * 4 * 8 * 8 + 2 * 4 * 8);
  EXPECT_EQ(report["groups"][0]["bytes"], 4 * 8 * sizeof(float));
  const auto sum = [](const json& list, const char* key) {
    double total = 0;
    for (const json& entry : list) total += entry.value(key, 0.0);
    return total;
  };
  EXPECT_NEAR(sum(report["nodes"], "ms"), sum(report["groups"], "ms"), 1e-9);
  EXPECT_NEAR(sum(json::parse(readFile(trace))["traceEvents"], "dur"), 1000 * sum(report["groups"], "ms"),
              1e-6);
  EXPECT_THAT(call({"profile", "--repeat=1"}).out, HasSubstr("opscope's own timings"));
  EXPECT_THAT(call({"profile", "--trace", model_}).err, HasSubstr("has read this file"));
}

TEST_F(PlanCommands, ARunPastTheMachinesMemoryIsRefusedWithItsSize) {
  const std::string huge =
      folder_.write("huge.pbtxt", placeholder("a", 5000000, 1) + placeholder("b", 1, 5000000) +
                                      node("table", "Mul", {"a", "b"}));
  for (const char* command : {"run", "profile"}) {
    const ProgramResult result = runOpscope({command, huge});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr("'table'"), HasSubstr("needs 100 TB")));
  }
}

}  // namespace
}  // namespace opscope::test
