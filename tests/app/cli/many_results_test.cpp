#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/onnx_graph.h"
#include "support/testing.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ManyResults : public testing::Test {
 protected:
  void SetUp() override {
    graph.node("step[1]", "Neg", {graph.openInput("x", {Dim::named("rows"), 3})});
    graph.node("step1", "Add", {"step[1]", graph.constant("step_bias", {}, {1})});
    graph.output(graph.node("y", "Sqrt", {"x"}));
  }

  ProgramResult run(std::vector<std::string> options) {
    options.insert(options.begin(), {"run", folder.write("net.onnx", graph.bytes())});
    return runOpscope(options);
  }
  nlohmann::json tensors(std::vector<std::string> options, int status = 0) {
    options.emplace_back("--json");
    const ProgramResult result = run(options);
    EXPECT_EQ(result.status, status) << result.err;
    return nlohmann::json::parse(result.out)["tensors"];
  }
  static std::vector<std::string> column(const nlohmann::json& rows, const char* key) {
    std::vector<std::string> cells;
    for (const nlohmann::json& row : rows)
      cells.push_back(row[key].is_string() ? row[key].get<std::string>() : row[key].dump());
    return cells;
  }

  OnnxGraph graph;
  ScratchFolder folder;
};

TEST_F(ManyResults, AllGoesOnPastATensorThatCannotRun) {
  graph.node("odd", "Mystery", {"x"});
  graph.node("last", "Abs", {"x"});
  const std::string saved = folder.path("all.npz");
  const nlohmann::json all = tensors({"--all", "--input", "1,4,-9", "--save", saved}, 2);
  EXPECT_THAT(column(all, "name"), ElementsAre("x", "step[1]", "step1", "y", "odd", "last"));
  EXPECT_THAT(all[4]["error"].get<std::string>(), HasSubstr("Mystery"));
  const NamedTensors kept = readNpz(saved);
  ASSERT_EQ(kept.size(), 5);
  EXPECT_TRUE(isClose(kept[4].second, floats({1, 3}, {1, 4, 9})));
}

TEST_F(ManyResults, APatternGivesComputedTensorsAndANameComesFirst) {
  EXPECT_THAT(column(tensors({"--node", "step*", "--node", "step1"}), "name"),
              ElementsAre("step[1]", "step1"));
  EXPECT_THAT(column(tensors({"--node", "step[1]"}), "name"), ElementsAre("step[1]"));
  EXPECT_THAT(column(tensors({"--node", "step[0-9]"}), "name"), ElementsAre("step1"));
  EXPECT_THAT(run({"--node", "conv*"}).err, HasSubstr("nothing matches"));
}

TEST_F(ManyResults, TypedNumbersTakeTheInputsShapeOrTheirOwn) {
  const auto typed = [&](const std::string& text) {
    const ProgramResult result = run({"--input", text, "--node", "x", "--save", folder.path("x.npy")});
    EXPECT_EQ(result.status, 0) << result.err;
    return readNpy(folder.path("x.npy"));
  };
  const Tensor expected = floats({2, 3}, {-1, 2.5, 3, 4, 5, 600});
  EXPECT_TRUE(isClose(typed("x=-1,2.5,3,4,5,6e2"), expected));
  EXPECT_TRUE(isClose(typed("[[-1, 2.5, 3], [4, 5, 600]]"), expected));
  EXPECT_THAT(run({"--input", "1,2,3,4"}).err, HasSubstr("cannot be filled with 4 numbers"));
  EXPECT_THAT(run({"--input", "[[1,2,3],[4]]"}).err, HasSubstr("differ in length"));
  EXPECT_THAT(run({"--input", "1,,3"}).err, HasSubstr("not a list"));
}

TEST_F(ManyResults, TypedIntegersAreExactOrRefused) {
  graph.input("n", {1}, DType::Int64);
  EXPECT_THAT(run({"--input", "n=9007199254740993", "--node", "n"}).out, HasSubstr("[9007199254740993]"));
  EXPECT_THAT(run({"--input", "n=1.5", "--node", "n"}).err, HasSubstr("cannot hold"));
}

TEST_F(ManyResults, TopRanksEachRowWithNanFirst) {
  const nlohmann::json top = tensors({"--input", "1,9,4,16,25,-1", "--top", "2"})[0]["top"];
  EXPECT_THAT(column(top, "index"), ElementsAre("[0,1]", "[0,2]", "[1,2]", "[1,1]"));
  EXPECT_THAT(column(top, "value"), ElementsAre("3.0", "2.0", "null", "5.0"));
}

TEST_F(ManyResults, LabelsComeFromLinesOrJsonAndMustFitAnAxis) {
  for (const std::string& file :
       {folder.write("classes.txt",
                     "\xEF\xBB\xBF"
                     "ant\r\nsea bass\r\ncat\r\n\r\n"),
        folder.write("list.json", R"(["ant", "sea bass", "cat"])"),
        folder.write("config.json", R"({"id2label": {"2": "cat", "0": "ant", "1": "sea bass"}})")}) {
    EXPECT_THAT(column(tensors({"--input", "1,9,4", "--labels", file})[0]["top"], "label"),
                ElementsAre("sea bass", "cat", "ant"));
  }
  const ProgramResult wrong = run({"--labels", folder.write("two.txt", "ant\nbee\n")});
  EXPECT_EQ(wrong.status, 2);
  EXPECT_THAT(wrong.err, HasSubstr("2 labels"));
}

}  // namespace
}  // namespace opscope::test
