#include <fmt/core.h>

#include "analysis/overlays/overlay_sources.h"
#include "diagram/drawing.h"
#include "sketch.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

using namespace diagram;
using testing::Contains;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

// A stem, then `layers` residual blocks of six nodes. With no `scope` nothing has a name.
Sketch residualNetwork(int layers, const std::string& scope = "") {
  Sketch sketch;
  ValueId x = sketch.node("Stem", "", {sketch.input("x")});
  for (int layer = 0; layer < layers; ++layer) {
    const auto name = [&](const char* op) {
      return scope.empty() ? "" : scope + std::to_string(layer) + "/" + op;
    };
    const ValueId skip = x;
    for (const char* op : {"Norm", "Expand", "Gelu", "Project", "Drop"})
      x = sketch.node(op, name(op), {x, sketch.weight({4, 5})});
    x = sketch.node("Add", name("Add"), {x, skip});
  }
  sketch.output(sketch.node("Head", "y", {x}));
  return sketch;
}

TEST(Folding, ConstantsVariablesAndTheirInitializersBecomeRows) {
  Sketch sketch;
  const ValueId variable = sketch.node("Variable", "w", {}, Role::Variable);
  sketch.graph().values[variable].variableKey = "w";
  const ValueId noise = sketch.node("Random", "w/noise",
                                    {sketch.node("Const", "w/shape", {}, Role::Constant)}, Role::Initializer);
  sketch.node("Assign", "w/Assign", {variable, noise}, Role::Initializer);
  const ValueId read = sketch.node("Identity", "w/read", {variable}, Role::Read);
  const ValueId first = sketch.node("MatMul", "first", {sketch.input("x"), read});
  sketch.node("MatMul", "second", {first, read});
  sketch.node("Const", "unused", {}, Role::Constant);

  const Diagram drawn = draw(sketch.tree());
  EXPECT_THAT(titlesOf(drawn), ElementsAre("x", "MatMul", "MatMul", "Const"));
  EXPECT_THAT(edgesOf(drawn), UnorderedElementsAre("x>first", "first>second"));
  EXPECT_EQ(drawn.boxes[1].rootNodes, 6);
  EXPECT_EQ(drawn.boxes[2].rows.at(1).tensor->value, read);
  EXPECT_EQ(nodesShown(drawn), 8);
}

TEST(Folding, UnusedConstantsAreSetAsideEvenInAFunction) {
  Sketch sketch;
  const auto addUnused = [&] {
    for (const char* name : {"shape", "rate"}) sketch.node("Const", name, {}, Role::Constant);
  };
  const GraphId function = sketch.beginGraph("f");
  addUnused();
  sketch.output(sketch.node("Relu", "relu", {sketch.input("a")}));
  sketch.backToMain();
  addUnused();
  sketch.output(sketch.node("Const", "version", {}, Role::Constant));
  sketch.node("Neg", "neg", {sketch.call("call", function, {sketch.input("x")})});
  const GroupTreePtr tree = sketch.tree();

  const Diagram drawn = draw(tree);
  EXPECT_THAT(titlesOf(drawn),
              UnorderedElementsAre("x", "Relu", "Neg", "Const", "version", "Unused constants"));
  EXPECT_EQ(nodesShown(drawn), 5);
  EXPECT_THAT(titlesOf(draw(tree, {.showPlumbing = true})), Contains("Const").Times(5));

  Sketch constants;
  for (const char* name : {"a", "b"}) constants.node("Const", name, {}, Role::Constant);
  EXPECT_THAT(titlesOf(draw(constants.tree())), ElementsAre("Const", "Const"));
}

TEST(Groups, ASmallModelOpensFlat) {
  const Diagram drawn = draw(residualNetwork(5, "layer_").tree());
  EXPECT_EQ(drawn.boxes.size(), 34U);
  EXPECT_TRUE(drawn.frames.empty());
}

TEST(Groups, ASmallModelThatWouldBeAStripPilesItsRepeats) {
  const GroupTreePtr tree = residualNetwork(10, "layer_").tree();
  EXPECT_THAT(titlesOf(draw(tree)), ElementsAre("x", "Stem", "layer ×10", "Head", "y"));
  EXPECT_EQ(draw(tree, {.open = {{"[layer]", true}}}).boxes.size(), 14U);
  EXPECT_EQ(draw(tree, {.expand = expandAll}).boxes.size(), 64U);
}

TEST(Groups, TheCountOfOpsIsTheOneInTheBox) {
  Sketch sketch;
  const ValueId one = sketch.node("Const", "net/one", {}, Role::Constant);
  sketch.output(sketch.node(
      "Neg", "net/b/neg",
      {sketch.node("Abs", "net/b/abs", {sketch.node("Add", "net/add", {sketch.input("x"), one})})}));
  const GroupTreePtr tree = sketch.tree();
  const Group& group = tree->groups[tree->groupWithKey("net")];
  EXPECT_EQ(group.opCount, 3);
  EXPECT_EQ(group.nodeCount, 4);
  EXPECT_EQ(draw(tree, {.expand = 0}).boxes.at(1).rows.back().runs.front().text, "3 ops");
}

TEST(Groups, RepeatsAreFoundWithAndWithoutNames) {
  EXPECT_THAT(titlesOf(draw(residualNetwork(40).tree())),
              ElementsAre("x", "Stem", "Residual block ×40", "Head", "y"));
  EXPECT_THAT(titlesOf(draw(residualNetwork(40, "layer_").tree())),
              ElementsAre("x", "Stem", "layer ×40", "Head", "y"));
}

TEST(Groups, AGraphWithNoRepeatsStillFitsAScreen) {
  Sketch sketch;
  ValueId x = sketch.input("x");
  for (int i = 0; i < 3000; ++i) x = sketch.node("Op" + std::to_string(i), "", {x});
  const Diagram drawn = draw(sketch.tree());
  EXPECT_LE(drawn.boxes.size(), 20U);
  EXPECT_EQ(drawn.edges.size(), drawn.boxes.size() - 1);
  EXPECT_EQ(nodesShown(drawn), 3000);
}

TEST(Groups, HundredsOfOutputsGoWithTheirNodes) {
  Sketch sketch = residualNetwork(40, "layer_");
  for (const Node& node : sketch.graph().nodes) {
    if (node.op == "Gelu") sketch.output(node.outputs[0]);
  }
  const Diagram drawn = draw(sketch.tree());
  EXPECT_LE(drawn.boxes.size(), 14U);
  EXPECT_THAT(titlesOf(drawn), Contains("y"));
}

TEST(Groups, RevealOpensTheWayToANodeWhoseBlockHasTwins) {
  const GroupTreePtr tree = residualNetwork(40, "net/layer_").tree();
  const NodeRef gelu = {{}, 1 + 6 * 7 + 2};
  Options options;
  EXPECT_TRUE(reveal(*tree, tree->itemOf(gelu), options));
  EXPECT_FALSE(reveal(*tree, tree->itemOf(gelu), options));
  const Diagram drawn = draw(tree, options);
  EXPECT_EQ(drawn.nameOf(drawn.boxOf(gelu)), "net/layer_7/Gelu");
  EXPECT_EQ(tree->twinsOf(tree->groupWithKey("net/layer_7")).size(), 39U);
}

TEST(Groups, FocusShowsAGroupAndItsNeighbours) {
  const GroupTreePtr tree = residualNetwork(40, "layer_").tree();
  EXPECT_THAT(titlesOf(draw(tree, {.focusGroup = tree->groupWithKey("layer_7")})),
              ElementsAre("Add", "Norm", "Expand", "Gelu", "Project", "Drop", "Add", "Norm", "Add"));
}

TEST(Calls, EdgesRunThroughAnOpenCallAndEndAtAClosedOne) {
  Sketch sketch;
  const GraphId function = sketch.beginGraph("f");
  const ValueId a = sketch.input("a");
  sketch.output(sketch.node("Mul", "mul", {a, sketch.input("b")}));
  sketch.backToMain();
  sketch.node("Relu", "relu", {sketch.call("call", function, {sketch.input("x"), sketch.weight({8})})});
  const GroupTreePtr tree = sketch.tree();

  const Diagram open = draw(tree);
  EXPECT_THAT(edgesOf(open), UnorderedElementsAre("x>call/mul", "call/mul>relu"));
  EXPECT_EQ(open.frames.at(0).rootNodes, 1);
  EXPECT_EQ(open.boxes.back().rows.at(1).runs.at(1).text, "8");
  EXPECT_THAT(edgesOf(draw(tree, {.open = {{"call", false}}})), UnorderedElementsAre("x>call", "call>relu"));
}

TEST(Calls, RecursionAndDoublingEnd) {
  Sketch sketch;
  constexpr int depth = 60;
  for (GraphId id = 1; id <= depth; ++id) {
    sketch.beginGraph("f");
    const GraphId next = std::min(id + 1, depth);
    sketch.output(sketch.call("second", next, {sketch.call("first", next, {sketch.input("a")})}));
    // Unused values make each instance large, so that few of them reach the limit.
    sketch.graph().values.resize(5000);
  }
  sketch.backToMain();
  sketch.call("self", 0, {sketch.call("last", depth, {sketch.call("top", 1, {sketch.input("x")})})});
  const GroupTreePtr tree = sketch.tree();
  EXPECT_LT(tree->instances.size(), 300U);
  EXPECT_EQ(nodesShown(draw(tree, {.expand = expandAll})), 3);
}

TEST(Signatures, WhatIsNotNeededIsSetAsideButCounted) {
  Sketch sketch;
  const ValueId x = sketch.input("x");
  const ValueId y = sketch.node("Relu", "relu", {x});
  sketch.node("Mean", "loss", {y});
  sketch.node("Merge", "merge", {sketch.node("Save", "save", {y}, Role::Plumbing)}, Role::Plumbing);
  sketch.model().signatures = {{"serve", 0, {{"in", x}}, {{"out", y}}}};
  const GroupTreePtr tree = sketch.tree();

  const Diagram drawn = draw(tree);
  EXPECT_THAT(titlesOf(drawn),
              UnorderedElementsAre("x", "Relu", "out", "Outside the signature", "Saving and set-up"));
  EXPECT_THAT(edgesOf(drawn), UnorderedElementsAre("x>relu", "relu>out"));
  EXPECT_EQ(nodesShown(drawn), 4);
  EXPECT_THAT(edgesOf(draw(tree, {.showPlumbing = true})), Contains("relu>loss"));
}

TEST(Marks, ARefusalShowsOnItsBoxAndOnAClosedGroupAroundIt) {
  const GroupTreePtr tree = residualNetwork(3, "layer_").tree();
  const Inference inference = {.graph = 0, .refusals = {{3, "no such op"}}};
  for (const auto& [expand, text] :
       {std::pair(expandAll, "no such op"), std::pair(0, "layer_0/Gelu: no such op")}) {
    const Diagram drawn = buildDiagram(tree, &inference, {.expand = expand});
    EXPECT_EQ(drawn.boxes[drawn.boxOf(NodeRef{{}, 3})].refusal, text);
  }
}

TEST(Overlays, ValuesRollUpIntoClosedGroups) {
  const GroupTreePtr tree = residualNetwork(40, "layer_").tree();
  const Diagram drawn = draw(tree);
  Overlay overlay = parametersOverlay(*tree);
  EXPECT_EQ(shade(drawn, overlay).tints[2].value, 40 * 5 * 20);
  EXPECT_FALSE(shade(drawn, overlay).tints[1].color);
  overlay.rollUp = Overlay::RollUp::Maximum;
  overlay.thresholds = {{10, rgb(1)}, {20, rgb(2)}, {30, rgb(3)}};
  EXPECT_EQ(shade(drawn, overlay).tints[2].color, rgb(2));
}

std::vector<std::string> swatchesOf(const Legend& legend) {
  std::vector<std::string> texts;
  texts.reserve(legend.swatches.size());
  for (const Legend::Swatch& swatch : legend.swatches) texts.push_back(swatch.text);
  return texts;
}

TEST(Overlays, AClosedGroupShowsItsHighestNamedEntry) {
  const Diagram drawn = draw(residualNetwork(40, "layer_").tree());
  Overlay overlay = {.title = "NaN",
                     .rollUp = Overlay::RollUp::Maximum,
                     .entries = {{{{}, 0}, 1, rgb(1), "before"},
                                 {{{}, 1}, 1, rgb(1), "before"},
                                 {{{}, 2}, 3, rgb(3), "source"},
                                 {{{}, 3}, 2, rgb(2), "carries"},
                                 {{{}, 241}, 2, rgb(2), "carries"}}};
  const Shading shading = shade(drawn, overlay);
  EXPECT_EQ(shading.tints[2].color, rgb(3));
  EXPECT_EQ(shading.tints[2].text, "source");
  EXPECT_EQ(shading.legend.title, "NaN");
  EXPECT_THAT(swatchesOf(shading.legend), ElementsAre("source", "carries", "before"));

  overlay.entries.push_back({{{}, 4}, 7});
  EXPECT_EQ(shade(drawn, overlay).tints[2].text, "7");
  EXPECT_EQ(shade(drawn, overlay).legend.title, "NaN (highest in each box)");
}

TEST(Overlays, BuiltInScalesRunFromDimToBrightOnADarkTheme) {
  const Diagram drawn = draw(residualNetwork(2).tree());
  Overlay overlay;
  for (NodeId node = 0; node < 12; ++node) overlay.entries.push_back({{{}, node}, node});
  const auto colorOf = [&](NodeId node, const Theme& theme) {
    const BoxId box = drawn.boxOf(NodeRef{{}, node});
    return boxColor(drawn.boxes[box], theme, &shade(drawn, overlay).tints[box]);
  };
  const auto brightness = [&](NodeId node, const Theme& theme) {
    const Color color = colorOf(node, theme);
    return 3 * color.red + 6 * color.green + color.blue;
  };
  for (NodeId node = 1; node < 12; ++node) {
    EXPECT_GT(brightness(node, darkTheme()), brightness(node - 1, darkTheme()));
    EXPECT_LT(brightness(node, lightTheme()), brightness(node - 1, lightTheme()));
  }
  const Legend::Swatch highest = shade(drawn, overlay).legend.swatches.front();
  EXPECT_EQ(shownColor(highest.color, highest.adapts, darkTheme()), colorOf(11, darkTheme()));

  overlay.thresholds = {{5, rgb(0xcfe8d5)}, {20, rgb(0xe8602c)}};
  EXPECT_EQ(colorOf(0, darkTheme()), rgb(0xcfe8d5));
  overlay.adapts = true;
  EXPECT_GT(brightness(11, darkTheme()), brightness(0, darkTheme()));
}

// "node=value" or "node=text" for each entry, then "?name" for each that matches nothing.
std::string describe(const std::string& content, const GroupTreePtr& tree = residualNetwork(1, "l").tree()) {
  const ScratchFolder folder;
  const Overlay overlay = matchOverlay(readOverlayFile(folder.write("overlay", content)), *tree);
  std::string text;
  for (const Overlay::Entry& entry : overlay.entries) {
    text += nodeAt(*tree->model, entry.node).op + "=" +
            (entry.value ? fmt::format("{:g}", *entry.value) : entry.text) +
            (entry.color ? entry.color->hex() : "") + " ";
  }
  for (const std::string& name : overlay.unmatched) text += "?" + name;
  return text;
}

TEST(Overlays, FilesAreReadByContent) {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"l0/Add,1.5\ny,2e3\nnone,1", "Add=1.5 Head=2000 ?none"},
      {"\xef\xbb\xbfName,Time\r\n\"l0/Add\",\"1,234.5\",\r\n\r\n\"a,\"\"b\"\"\",2\r\n",
       "Add=1234.5 ?a,\"b\""},
      {"node;ms\rl0/Add;0,25\ry;1.000,5\r", "Add=0.25 Head=1000.5 "},
      {"sep=|\ny|12%", "Head=12 "},
      {",name,ms\n0,l0/Add,1.250\n1,y,2\n", "Add=1.25 Head=2 "},
      {"Timings\n\n;ms;op;Name\n;1,250;Add;l0/Add\n;\u22121\u202f000;Head;y\n;;Drop;l0/Drop",
       "Add=1.25 Head=-1000 "},
      {"l0/Add\t1,234\ny\t1'000.5\nl0/Drop\t#N/A", "Add=1234 Head=1000.5 Drop=#N/A "},
      {"y,1\na;b,2", "Head=1 ?a;b"},
      {"\xff\xfey\0\t\0007\0\r\0\n\0"s, "Head=7 "},
      {"name,device\ny,cpu\nl0/Add,gpu\nl0/Drop,cpu", "Head=cpu#3b7dd8 Add=gpu#e8892b Drop=cpu#3b7dd8 "},
      {"Group 1:\n  Order: 0, OP Type: Head, Name: y\n\nGroup 2:\n  Order: 1, OP Type: Drop, Name: l0/Drop\n"
       "  Order: 2, OP Type: Add, Name: l0/Add\n",
       "Head=Group 1 Drop=Group 2#3b7dd8 Add=Group 2#3b7dd8 "},
      {R"json({"results": {"y": {"value": 3, "bgColor": "LightGrey"}, "l0/Add": {"value": "x", "bgColor": "#f80"},
           "l0/Drop": {"value": 1, "bgColor": "rgb(1, 2, 255)"}}})json",
       "Add=x#ff8800 Drop=1#0102ff Head=3#d3d3d3 "},
      {R"({"main": {"results": {"y": {"value": 3}}, "gradient": [{"stop": 0, "bgColor": "red"}]}})",
       "Head=3 "},
      {R"([{"name": "fused l0/Add_token_3_kernel_time", "dur": 9000}, {"name": "Stem_0_kernel_time", "dur": 500},
           {"name": "model_run"}, {"name": "fused l0/Add_token_3_kernel_time", "dur": 2000}, {"name": "model_run"},
           {"name": "fused l0/Add_token_3_kernel_time", "dur": 1000}, {"name": "model_run"}])",
       "Stem=0.5 Add=2 "},
      {"Profiling Info for Benchmark Initialization:\n===== Run Order =====\n"
       "node type, first, avg_ms, %, cdf%, mem KB, times called, name\n"
       "AllocateTensors, 1, 1, 100%, 100%, 0, 1, AllocateTensors/0\n\n"
       "Operator-wise Profiling Info for Regular Benchmark Runs:\n===== Run Order =====\n"
       "node type, first, avg_ms, %, cdf%, mem KB, times called, name\n"
       "ADD, 9, 0.25, 50%, 50%, 0, 2, [l0/Add\t other]:6\nConv (NHWC, F32), 9, 0.5, 50%, 100%, 0, 1, "
       "Delegate/Conv:0\n\n"
       "===== Top by Computation Time =====\nnode type, first, avg_ms, %, cdf%, mem KB, times called, name\n"
       "ADD, 9, 0.25, 50%, 50%, 0, 2, [l0/Add\t other]:6\n",
       "Add=0.5 ?Delegate/Conv:0"}};
  for (const auto& [content, expected] : cases) EXPECT_EQ(describe(content), expected) << content;
}

// The lines are laid out as TFLite's benchmark tool and Model Explorer write them.
TEST(Overlays, TfliteOperatorsGoByTheirPlace) {
  Sketch sketch;
  sketch.model().formatId = "tflite";
  const GraphId body = sketch.beginGraph("body");
  sketch.output(sketch.node("MUL", "inner", {sketch.input("arg0")}));
  sketch.backToMain();
  const ValueId first = sketch.node("ADD", "", {sketch.input("x")});
  sketch.output(sketch.node("RELU", "y", {sketch.call("loop", body, {first})}));
  const GroupTreePtr tree = sketch.tree();
  const auto table = [](const std::string& rows) {
    return "===== Run Order =====\nnode type, first, avg_ms, %, cdf%, mem KB, times called, name\n" + rows +
           "\n";
  };
  EXPECT_EQ(
      describe("Primary graph (name: main) profile:\n" +
                   table("ADD, 9, 1, 5%, 5%, 0, 1, []:0\nCall, 9, 7, 5%, 5%, 0, 1, [loop]:1\n"
                         "RELU, 9, 4, 5%, 5%, 0, 1, [other]:2\n"
                         "TfLiteXNNPackDelegate, 9, 8, 5%, 5%, 0, 1, [y]:3\n") +
                   "Subgraph (index: 1, name: body) profile:\n" + table("MUL, 9, 2, 5%, 5%, 0, 3, [y]:0\n"),
               tree),
      "ADD=1 MUL=6 ?[other]:2?[y]:3");
  EXPECT_EQ(describe(R"({"main": {"results": {"1": {"value": 1}, "7": {"value": 2}, "y": {"value": 3}}},
                         "body": {"results": {"0": {"value": 4}}}})",
                     tree),
            "MUL=4 Call=1 RELU=3 ?7");
}

TEST(Overlays, AWrongFileIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "no names with values"},
      {"y,1,2", "row 1 has 3 columns"},
      {"name,ms,MB\ny,1,2", "'ms' and 'MB' could both be"},
      {"y\t1,234", "row 1: '1,234' could be 1234 or 1.234"},
      {"y;1.234", "could be 1.234 or 1234"},
      {"y;0.5\nl0/Add;1,5", "row 2: '1,5' does not have the decimal mark '.'"},
      {"other,1", "another model"},
      {std::string("\0\1", 2), "not a text file"},
      {"{\"results\": ", "not valid JSON"},
      {"{\"a\": [1]}", "neither"},
      {"[{\"name\": 3}]", "kernel times"},
      {R"({"results": {"y": {"bgColor": "#12"}}})", "'#12' is not a colour"},
      {R"({"results": {"y": 1}, "thresholds": [{}]})", "needs a number"}};
  for (const auto& entry : cases)
    EXPECT_TRUE(failsWith(entry.second, [&] { describe(entry.first); })) << entry.first;
}

}  // namespace
}  // namespace opscope::test
