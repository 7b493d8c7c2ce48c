#include "analysis/structure/structure.h"

#include <gmock/gmock.h>

#include "formats/formats.h"
#include "support/testing.h"
#include "support/text_graph.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Three like blocks, each with a skip connection. Any edit is in the second.
struct Net {
  std::string prefix = "block";
  std::string activation = "Relu";
  TextGraph::Attributes attributes;
  double weightChange = 0;
  int64_t batch = 1;
  bool inserts = false;
  bool swaps = false;

  std::string text() const {
    TextGraph graph;
    std::string x = graph.input(prefix + "_input", {batch, 4});
    for (int number = 1; number <= 3; ++number) {
      const Net own = number == 2 ? *this : Net();
      const std::string scope = prefix + std::to_string(number) + "/";
      const auto named = [&](const char* part) { return scope + part; };
      std::vector<double> weights = seededValues(16, 1);
      weights[5] += own.weightChange;
      std::string y = graph.node(named("product"), "MatMul", {x, graph.floats(named("w"), {4, 4}, weights)},
                                 own.attributes);
      y = graph.node(named("act"), own.activation, {y});
      if (own.inserts) y = graph.node(named("extra"), "Neg", {y});
      x = graph.node(named("skip"), "Sub", {own.swaps ? y : x, own.swaps ? x : y});
    }
    return graph.text();
  }

  ModelPtr model() const { return readModel(MappedFile::inMemory("net.pbtxt", text())); }
};

// "KIND NODE SUBJECT", with A's name for the node unless it was added.
std::vector<std::string> changesBetween(const Net& before, const Net& after,
                                        const StructureOptions& options = {}) {
  const ModelPtr a = before.model();
  const ModelPtr b = after.model();
  std::vector<std::string> lines;
  for (const StructureChange& change : compareStructure(*a, *b, options).changes) {
    const std::string node = change.a.node != noId   ? a->graphs[0].nodeName(change.a.node)
                             : change.b.node != noId ? b->graphs[0].nodeName(change.b.node)
                                                     : "-";
    lines.push_back(std::string(kindName(change.kind)) + " " + node +
                    (change.subject.empty() ? "" : " " + change.subject));
  }
  return lines;
}

TEST(Structure, NamesEachEditWhetherOrNotAllNodesWereRenamed) {
  for (const std::string prefix : {"block", "layer"}) {
    SCOPED_TRACE(prefix);
    EXPECT_THAT(changesBetween({}, {.prefix = prefix}), IsEmpty());
    EXPECT_THAT(changesBetween({}, {.prefix = prefix, .activation = "Tanh"}), ElementsAre("op block2/act"));
    EXPECT_THAT(changesBetween({}, {.prefix = prefix, .attributes = {{"transpose_b", "b: true"}}}),
                ElementsAre("attribute block2/product transpose_b"));
    EXPECT_THAT(changesBetween({}, {.prefix = prefix, .weightChange = 0.5}),
                ElementsAre("weight block2/w block2/w:0"));
    EXPECT_THAT(changesBetween({}, {.prefix = prefix, .inserts = true}),
                ElementsAre("added " + prefix + "2/extra"));
    EXPECT_THAT(changesBetween({.inserts = true}, {.prefix = prefix}), ElementsAre("removed block2/extra"));
    EXPECT_THAT(changesBetween({}, {.prefix = prefix, .swaps = true}),
                ElementsAre("input block2/skip input 0", "input block2/skip input 1"));
  }
}

TEST(Structure, TakesAStatedDefaultForNoChange) {
  EXPECT_THAT(changesBetween({}, {.attributes = {{"transpose_b", "b: false"}}}), IsEmpty());
}

TEST(Structure, ShowsAShapeWhereItFirstChanges) {
  EXPECT_THAT(changesBetween({}, {.batch = 2}),
              ElementsAre("shape - input block_input:0", "shape - output block3/skip:0"));
}

TEST(Structure, IgnoresEachKindOnRequest) {
  const Net edited{
      .attributes = {{"transpose_b", "b: true"}}, .weightChange = 1, .batch = 2, .inserts = true};
  const auto lacks = [](const std::string& kind) {
    return testing::Not(testing::Contains(testing::StartsWith(kind)));
  };
  EXPECT_THAT(changesBetween({}, edited, {.nodes = false}), lacks("added"));
  EXPECT_THAT(changesBetween({}, edited, {.attributes = false}), lacks("attribute"));
  EXPECT_THAT(changesBetween({}, edited, {.shapes = false}), lacks("shape"));
  EXPECT_THAT(changesBetween({}, edited, {.weights = false}), lacks("weight"));
  EXPECT_EQ(changesBetween({}, edited).size(), 5);
}

TEST(Structure, LooksInsideFunctionsWhateverTheyAreCalled) {
  const auto calling = [](const std::string& name, const std::string& op) {
    TextGraph graph;
    graph.node("call", "PartitionedCall", {graph.input("x", {2})},
               {{"f", "func { name: '" + name + "' }"}, {"Tout", "list { type: DT_FLOAT }"}});
    graph.append("library { function { signature { name: '" + name +
                 "' input_arg { name: 'in' type: DT_FLOAT } output_arg { name: 'out' type: DT_FLOAT } }"
                 " node_def { name: 'inner' op: '" +
                 op + "' input: 'in' } ret { key: 'out' value: 'inner:y:0' } } }");
    return readModel(MappedFile::inMemory("net.pbtxt", graph.text()));
  };
  EXPECT_THAT(compareStructure(*calling("f_1", "Sin"), *calling("f_2", "Sin")).changes, IsEmpty());
  const std::vector<StructureChange> changes =
      compareStructure(*calling("f_1", "Sin"), *calling("f_2", "Cos")).changes;
  ASSERT_EQ(changes.size(), 1);
  EXPECT_EQ(changes[0].a.graph, 1);
  EXPECT_EQ(changes[0].after, "Cos");
}

TEST(Structure, TellsByExitStatus) {
  const ScratchFolder folder;
  const std::string a = folder.write("a.pbtxt", Net().text());
  const std::string b = folder.write("b.pbtxt", Net{.weightChange = 0.5}.text());
  const ProgramResult result = runOpscope({"diff", a, b, "--structure", "--json"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, HasSubstr("1 of 16 values differ, by at most 0.5"));
  EXPECT_EQ(runOpscope({"diff", a, b, "--structure", "--ignore-weights"}).status, 0);
  EXPECT_THAT(runOpscope({"diff", a, b, "--ignore-weights"}).err, HasSubstr("needs --structure"));
  EXPECT_THAT(runOpscope({"diff", a, testFile("core/formats/tflite/recorded.tflite"), "--structure"}).err,
              HasSubstr("have different ops"));
}

TEST(StructureDiff, SwappedKeysAndUnreadAttributesAreNoAllClear) {
  const ScratchFolder folder;
  const auto open = [&](const std::string& first, const std::string& second, int hidden) {
    TextGraph graph;
    graph.node("a", "Neg", {graph.input("x", {2})});
    graph.node("b", "Custom", {"x"},
               {{"table", "list { tensor { dtype: DT_INT32 int_val: " + std::to_string(hidden) + " } }"}});
    const std::string keys = "outputs { key: '" + first + "' value { name: 'a:0' } } outputs { key: '" +
                             second + "' value { name: 'b:0' } }";
    return openModel(
        folder.write(first + second + std::to_string(hidden) + ".pbtxt",
                     "graph_def { " + graph.text() + " } signature_def { key: 's' value { " + keys + " } }"));
  };
  const auto subjects = [](const ModelPtr& a, const ModelPtr& b) {
    std::vector<std::string> all;
    for (const StructureChange& change : compareStructure(*a, *b).changes) all.push_back(change.subject);
    return all;
  };
  const ModelPtr model = open("p", "q", 1);
  EXPECT_THAT(subjects(model, model), IsEmpty());
  EXPECT_THAT(subjects(model, open("p", "q", 2)), ElementsAre("table"));
  EXPECT_THAT(subjects(model, open("q", "p", 1)), testing::IsSupersetOf({"s output p", "s output q"}));
}

}  // namespace
}  // namespace opscope::test
