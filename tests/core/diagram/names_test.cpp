#include "sketch.h"

namespace opscope::test {
namespace {

using namespace diagram;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

// Spells layers out as exporters do. Its nodes are numbered, and have no other names.
class Speller : public Sketch {
 public:
  ValueId op(const std::string& name, const std::vector<ValueId>& inputs) {
    return node(name, "node" + std::to_string(graph().nodes.size()), inputs);
  }
  ValueId withConstant(const std::string& name, ValueId x) { return op(name, {x, weight({})}); }
  ValueId linear(ValueId x) { return op("MatMul", {x, weight({8, 8})}); }

  ValueId mean(ValueId x) {
    const ValueId result = op("ReduceMean", {x});
    last().attributes.emplace_back("axes", axes);
    return result;
  }
  ValueId rmsNorm(ValueId x) {
    return withConstant("Mul",
                        op("Div", {x, op("Sqrt", {withConstant("Add", mean(withConstant("Pow", x)))})}));
  }
  ValueId layerNorm(ValueId x) { return withConstant("Add", rmsNorm(op("Sub", {x, mean(x)}))); }
  ValueId gate(ValueId x, const std::string& curve) {
    return withConstant("Mul", op("Mul", {x, withConstant("Add", op(curve, {withConstant("Div", x)}))}));
  }
  ValueId attention(ValueId x, ValueId mask) {
    const auto heads = [&] { return op("Transpose", {linear(x)}); };
    const ValueId scores = withConstant("Div", op("MatMul", {heads(), heads()}));
    return linear(op("MatMul", {op("Softmax", {op("Add", {scores, mask})}), heads()}));
  }
  // So many ops that are all different.
  ValueId filler(ValueId x, int count) {
    for (int i = 0; i < count; ++i) x = op("Op" + std::to_string(graph().nodes.size()), {x});
    return x;
  }

  Ints axes = {-1};
};

// "title:items" for each group.
std::set<std::string> groupsOf(Sketch& sketch) {
  std::set<std::string> groups;
  const GroupTreePtr tree = sketch.tree();
  for (const Group& group : tree->groups) {
    if (group.kind != GroupKind::Root) groups.insert(group.heading() + ":" + std::to_string(group.itemCount));
  }
  return groups;
}

TEST(Names, ANamelessTransformerSaysWhatItIsMadeOf) {
  Speller net;
  ValueId mask = net.input("mask");
  for (const char* name : {"Unsqueeze", "Cast", "Sub", "Mul"}) mask = net.withConstant(name, mask);
  ValueId x = net.input("x");
  for (int layer = 0; layer < 6; ++layer) {
    x = net.op("Add", {x, net.attention(net.layerNorm(x), mask)});
    x = net.op("Add", {x, net.linear(net.gate(net.linear(net.rmsNorm(x)), "Erf"))});
  }
  net.output(x);
  EXPECT_THAT(groupsOf(net), ElementsAre("Attention mask:4", "Attention:8", "GELU:5", "Layer norm:9",
                                         "RMS norm:6", "Transformer layer ×6:216", "Transformer layer:36"));
}

TEST(Names, WhatOnlyLooksAlikeGetsNoName) {
  Speller net;
  net.axes = {2, 3};
  const ValueId x = net.gate(net.layerNorm(net.input("x")), "Tanh");
  const ValueId classes = net.op("Softmax", {net.op("Add", {net.linear(x), net.input("bias")})});
  net.filler(net.op("Transpose", {net.linear(classes)}), 8);
  EXPECT_THAT(groupsOf(net), IsEmpty());

  Speller branches;
  ValueId y = branches.input("x");
  for (int block = 0; block < 4; ++block) y = branches.op("Add", {branches.linear(y), branches.linear(y)});
  EXPECT_THAT(groupsOf(branches), ElementsAre("MatMul … Add ×4:12", "MatMul … Add:3"));
}

TEST(Names, ShapeArithmeticIsFoldedWithoutMakingACycle) {
  Speller net;
  const auto sizeOf = [&](ValueId x) {
    return net.op("Unsqueeze", {net.withConstant("Mul", net.withConstant("Gather", net.op("Shape", {x})))});
  };
  const ValueId x = net.op("Relu", {net.input("x")});
  const ValueId first = sizeOf(x);
  const ValueId y = net.op("Reshape", {x, first});
  net.op("Reshape", {y, net.op("Concat", {first, sizeOf(y)})});
  EXPECT_THAT(groupsOf(net), ElementsAre("Shape arithmetic:4", "Shape arithmetic:5"));
}

TEST(Names, NoBlockIsTrivialOrNamedAfterACounter) {
  for (const int length : {20, 33, 47, 110}) {
    Speller net;
    net.filler(net.input("x"), length);
    const GroupTreePtr tree = net.tree();
    EXPECT_EQ(tree->groups.size() > 1, length > 30);
    for (const Group& group : tree->groups) {
      EXPECT_GE(group.itemCount, 5);
      EXPECT_THAT(group.title, Not(testing::HasSubstr("node")));
    }
  }
}

TEST(Names, ASummaryLeavesOutNoOps) {
  Sketch sketch;
  const ValueId x = sketch.node("mul", "net/mul", {sketch.input("x")});
  for (const char* name : {"net/a", "net/b"}) sketch.node("_assert_tensor_metadata", name, {x});
  EXPECT_EQ(draw(sketch.tree(), {.expand = 0}).boxes.at(1).rows.at(1).runs.front().text, "1 mul");
}

}  // namespace
}  // namespace opscope::test
