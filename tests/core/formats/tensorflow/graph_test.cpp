#include <gmock/gmock.h>

#include "formats/formats.h"
#include "runner/names.h"
#include "runner/session.h"
#include "support/seeds.h"
#include "support/testing.h"

namespace opscope {
namespace {

using test::failsWith;
using test::floats;
using test::isClose;
using testing::ElementsAre;
using testing::HasSubstr;

std::string attribute(const std::string& name, const std::string& value) {
  return "attr { key: '" + name + "' value { " + value + " } } ";
}

std::string node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs = {},
                 const std::string& attributes = "", const std::string& field = "node") {
  std::string text = field + " { name: '" + name + "' op: '" + op + "' " + attributes;
  for (const std::string& input : inputs) text += "input: '" + input + "' ";
  return text + "}\n";
}

std::string constant(const std::string& name, const std::string& tensor) {
  return node(name, "Const", {}, attribute("value", "tensor { " + tensor + " }"));
}

std::string number(const std::string& name, int value) {
  return constant(name, "dtype: DT_FLOAT float_val: " + std::to_string(value));
}

std::string variable(const std::string& name) {
  return node(name, "VariableV2", {}, attribute("dtype", "type: DT_FLOAT"));
}

ModelPtr parse(const std::string& text) { return readModel(test::memoryFile("model.pb", text)); }

Tensor run(const ModelPtr& model, const std::string& name) {
  return Session(model, {}).run({resolveName(*model, 0, nullptr, name)[0].ref})[0];
}

std::vector<std::string> namesOf(const Graph& graph, const std::vector<ValueId>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const ValueId value : values) names.push_back(graph.valueName(value));
  return names;
}

TEST(TextGraph, NamesThePlaceOfASyntaxError) {
  EXPECT_TRUE(failsWith("line 2, column 14", [] { parse("node { name: 'a' }\nnode { name: 5 }"); }));
  EXPECT_TRUE(failsWith("no nodes", [] { parse("versions { producer: 5 }"); }));
  EXPECT_TRUE(failsWith("not a TensorFlow", [] { parse("hello: 1"); }));
}

TEST(TextGraph, ListsAMisspeltFieldButNotThoseThatItSkips) {
  const ModelPtr model = parse("node { name: 'a' op: 'NoOp' experimental_debug_info { x: 1 } inputs: 'b' }");
  ASSERT_EQ(model->problems.size(), 1);
  EXPECT_THAT(model->problems[0].text, HasSubstr("inputs"));
}

TEST(Constants, KeepARepeatedValueSmall) {
  const ModelPtr model = parse(constant(
      "c", "dtype: DT_HALF half_val: 15360 tensor_shape { dim { size: 1000000 } dim { size: 1000000 } }"));
  EXPECT_EQ(model->graphs[0].values[0].weight->repeatedElement().at(0), 1);
}

TEST(Constants, ReadStringsListedOrPacked) {
  for (const char* values : {"string_val: ['a', 'bc']", R"(tensor_content: '\1\2\2abcbc')"}) {
    const Tensor strings =
        run(parse(constant("c", std::string("dtype: DT_STRING tensor_shape { dim { size: 3 } } ") + values)),
            "c");
    EXPECT_THAT(std::vector(strings.strings().begin(), strings.strings().end()),
                ElementsAre("a", "bc", "bc"));
  }
}

TEST(Constants, OfTheWrongSizeFailOnlyARun) {
  const ModelPtr model =
      parse(constant("c", "dtype: DT_FLOAT tensor_shape { dim { size: 2 } } tensor_content: 'abcd'"));
  EXPECT_TRUE(failsWith("needs 8 bytes", [&] { run(model, "c"); }));
}

TEST(Placeholders, HaveAnyShapeIfAnOldGraphGivesThemAnEmptyOne) {
  const std::string input = node("x", "Placeholder", {}, attribute("shape", "shape { }"));
  EXPECT_EQ(parse(input + "versions { producer: 21 }")->graphs[0].values[0].declared.shape, std::nullopt);
  EXPECT_EQ(parse(input + "versions { producer: 22 }")->graphs[0].values[0].declared.shape, Dims());
}

TEST(Edges, ReachPortsAndLaterNodes) {
  const ModelPtr model = parse(
      node("sum", "Add", {"parts:2", "odd:1", "^first"}) + node("odd", "Custom") + node("first", "NoOp") +
      node("parts", "Unpack", {"odd"}, attribute("num", "i: 3") + attribute("T", "type: DT_INT64")));
  const Graph& graph = model->graphs[0];
  EXPECT_THAT(namesOf(graph, graph.nodes[0].inputs), ElementsAre("parts:2", "odd:1"));
  EXPECT_THAT(graph.nodes[0].controlInputs, ElementsAre(2));
  EXPECT_EQ(graph.values[graph.nodes[0].inputs[0]].declared.dtype, DType::Int64);
  EXPECT_THAT(namesOf(graph, graph.outputs), ElementsAre("sum:0"));
  EXPECT_THAT(model->problems, testing::IsEmpty());
}

TEST(Edges, ThatLeadNowhereAreProblemsAndFailOnlyTheirReaders) {
  const ModelPtr model =
      parse(number("c", 2) + number("twin", 1) + number("twin", 2) + node("fine", "Neg", {"c"}) +
            node("a", "Neg", {"gone"}) + node("b", "Neg", {"c:1"}) + node("d", "Neg", {"twin"}));
  EXPECT_EQ(model->problems.size(), 3);
  EXPECT_TRUE(isClose(run(model, "fine"), floats({}, {-2})));
  EXPECT_TRUE(failsWith("no node 'gone'", [&] { run(model, "a"); }));
  EXPECT_TRUE(failsWith("no such output", [&] { run(model, "b"); }));
  EXPECT_TRUE(failsWith("several nodes named 'twin'", [&] { run(model, "d"); }));
}

TEST(Edges, AreLimitedInNumber) {
  EXPECT_TRUE(failsWith("limit", [] { parse(node("a", "Unpack", {}, attribute("num", "i: 2000000000"))); }));
}

TEST(Functions, AreCalledByNameAndNameTheirNodesOutputs) {
  const std::string library =
      "library { function { signature { name: 'f' input_arg { name: 'x' type: DT_FLOAT } input_arg { name: "
      "'k' }"
      "output_arg { name: 'top' } output_arg { name: 'where' } }" +
      node("t", "TopKV2", {"x", "k"}, "", "node_def") +
      "ret { key: 'where' value: 't:indices:0' } ret { key: 'top' value: 't:values:0' } } }";
  const ModelPtr model =
      parse(constant("x", "dtype: DT_FLOAT tensor_shape { dim { size: 3 } } float_val: [1, 7, 2]") +
            constant("k", "dtype: DT_INT32 int_val: 1") + node("call", "f", {"x", "k"}) +
            node("lost", "PartitionedCall", {}, attribute("f", "func { name: 'g' }")) + library);
  EXPECT_EQ(model->graphs[0].nodes[2].role, Role::Call);
  EXPECT_TRUE(isClose(run(model, "call:0"), floats({1}, {7})));
  EXPECT_EQ(run(model, "call:1").toInts(), Ints{1});
  ASSERT_EQ(model->problems.size(), 1);
  EXPECT_THAT(model->problems[0].text, HasSubstr("no function 'g'"));
}

TEST(Roles, TellTheComputationFromItsSetUp) {
  const ModelPtr model = parse(
      variable("w") + number("one", 1) + node("start", "Neg", {"one"}) +
      node("w/Assign", "Assign", {"w", "start"}) + node("w/read", "Identity", {"w"}) +
      node("y", "Square", {"w/read"}) + node("init", "NoOp", {"^w/Assign"}) + node("file", "Placeholder") +
      node("restore", "Restore", {"file"}) + node("load", "Assign", {"w", "restore"}));
  const Graph& graph = model->graphs[0];
  std::vector<Role> roles;
  roles.reserve(graph.nodes.size());
  for (const Node& each : graph.nodes) roles.push_back(each.role);
  using enum Role;
  EXPECT_THAT(roles, ElementsAre(Variable, Constant, Initializer, Initializer, Read, Operation, Plumbing,
                                 Plumbing, Plumbing, Plumbing));
  EXPECT_THAT(graph.inputs, testing::IsEmpty());
  EXPECT_THAT(namesOf(graph, graph.outputs), ElementsAre("y:0"));
}

TEST(Variables, TakeAnOddlyNamedInitializerOnlyIfThereIsNoOther) {
  const std::string one =
      variable("w") + number("c", 3) + node("set", "Assign", {"w", "c"}) + node("y", "Neg", {"w"});
  EXPECT_TRUE(isClose(run(parse(one), "y"), floats({}, {-3})));
  EXPECT_TRUE(failsWith("'w", [&] {
    run(parse(one + number("d", 4) + node("reset", "Assign", {"w", "d"})), "y");
  }));
}

TEST(Variables, OfAGraphThatIsImportedTwiceHaveItsSecondInitializerSetAside) {
  const ModelPtr model =
      parse(variable("w") + number("c", 3) + node("w/Assign", "Assign", {"w", "c"}) +
            node("copy/w", "Placeholder", {}, attribute("dtype", "type: DT_FLOAT")) + number("copy/c", 4) +
            node("copy/w/Assign", "Assign", {"w", "copy/c"}) + node("y", "Neg", {"w"}));
  const Graph& graph = model->graphs[0];
  EXPECT_TRUE(graph.inputs.empty());
  EXPECT_EQ(graph.nodes[3].role, Role::Plumbing);
  EXPECT_EQ(graph.nodes[5].role, Role::Initializer);
  EXPECT_TRUE(isClose(run(model, "y"), floats({}, {-3})));
}

TEST(Flags, AreFalseUnlessFed) {
  const std::string isBool = attribute("dtype", "type: DT_BOOL");
  const std::string branches = number("c", 1) + node("not", "LogicalNot", {"flag"}) +
                               node("s", "Switch", {"c", "not"}) + node("negated", "Neg", {"s:1"}) +
                               node("y", "Merge", {"s", "negated"}) + "versions { producer: 99 }";
  for (const char* shape : {"shape { unknown_rank: true }", "shape {}"}) {
    const std::string flag = node("flag", "Placeholder", {}, isBool + attribute("shape", shape));
    const ModelPtr model = parse(flag + branches);
    for (uint64_t seed = 0; seed < 8; ++seed) {
      Session session(model, {.seed = seed});
      EXPECT_TRUE(isClose(session.run({resolveName(*model, 0, nullptr, "y")[0].ref})[0], floats({}, {-1})));
      EXPECT_THAT(summarizeNotes(session.notes()), ElementsAre(HasSubstr("taken as false")));
    }
  }
  const ModelPtr mask = parse(node("mask", "Placeholder", {}, isBool) + node("y", "LogicalNot", {"mask"}));
  EXPECT_TRUE(failsWith("does not give its shape", [&] { run(mask, "y"); }));
}

TEST(Checks, StopARunWithTheirMessage) {
  const std::string graph = constant("no", "dtype: DT_BOOL") +
                            constant("why", "dtype: DT_STRING string_val: 'too big'") + number("c", 1) +
                            node("check", "Assert", {"no", "why"}) + node("y", "Identity", {"c", "^check"}) +
                            node("z", "EnsureShape", {"c"}, attribute("shape", "shape { dim { size: 2 } }"));
  EXPECT_TRUE(failsWith("too big", [&] { run(parse(graph), "y"); }));
  EXPECT_TRUE(failsWith("does not fit [2]", [&] { run(parse(graph), "z"); }));
}

TEST(Checks, LetNaNPassWithANote) {
  const ModelPtr model =
      parse(constant("c", "dtype: DT_FLOAT float_val: inf") + node("y", "CheckNumerics", {"c"}));
  Session session(model, {});
  EXPECT_EQ(session.run({{{}, model->graphs[0].outputs[0]}})[0].at(0), INFINITY);
  EXPECT_THAT(summarizeNotes(session.notes()), ElementsAre(HasSubstr("TensorFlow would stop")));
}

TEST(TensorFlowLists, RefuseAnElementOfAnotherType) {
  const ModelPtr model =
      parse(constant("one", "dtype: DT_INT32 int_val: 1") + constant("zero", "dtype: DT_INT32 int_val: 0") +
            node("list", "TensorArrayV3", {"one"}, attribute("dtype", "type: DT_FLOAT")) +
            node("write", "TensorArrayWriteV3", {"list", "zero", "one", "list:1"}) +
            node("read", "TensorArrayReadV3", {"list", "zero", "write"}));
  EXPECT_TRUE(failsWith("a list of float32 cannot hold int32", [&] { run(model, "read"); }));
}

}  // namespace
}  // namespace opscope
