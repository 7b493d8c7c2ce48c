#include <gmock/gmock.h>

#include <cmath>

#include "core/formats/rule_cases.h"
#include "recorded.h"
#include "runner/session.h"

// The ops that no recorded file has, with values worked out from their definitions.
namespace opscope::test {
namespace {

struct DefinedCase {
  int32_t operatorSet;
  std::vector<Tensor> inputs;
  Tensor expected;
  std::vector<Attribute> attributes;
  double tolerance = 1e-6;
};

const std::map<std::string, DefinedCase>& definedCases() {
  static const auto cases = [] {
    using I = int64_t;
    const auto ints = [](const Ints& shape, const Ints& values) {
      return Tensor::fromInts(DType::Int32, shape, values);
    };
    const auto truths = [](const Ints& values) {
      return Tensor::fromInts(DType::Bool, {std::ssize(values)}, values);
    };
    const Tensor x = floats({2}, {-0.5, 0.25});
    const Tensor table = floats({2, 2}, {1, 2, 3, 4});
    const Tensor image = table.reshaped({1, 2, 2, 1});
    const Tensor block = ints({2}, {2, 2});
    const Tensor noMargins = ints({2, 2}, {0, 0, 0, 0});
    return std::map<std::string, DefinedCase>{
        {"Asin", {1, {x}, floats({2}, {std::asin(-0.5), std::asin(0.25)})}},
        {"Atan", {1, {x}, floats({2}, {std::atan(-0.5), std::atan(0.25)})}},
        {"Tan", {1, {x}, floats({2}, {std::tan(-0.5), std::tan(0.25)})}},
        {"RealDiv", {2, {x, floats({}, {0.25})}, floats({2}, {-2, 1})}},
        {"IsFinite", {2, {floats({3}, {1, NAN, INFINITY})}, truths({1, 0, 0})}},
        {"NotEqual", {2, {x, floats({}, {0.25})}, truths({1, 0})}},
        {"LogicalNot", {2, {truths({1, 0})}, truths({0, 1})}},
        {"LogicalXor", {1, {truths({1, 1, 0, 0}), truths({1, 0, 1, 0})}, truths({0, 1, 1, 0})}},
        {"All", {2, {truths({1, 1, 0, 1}).reshaped({2, 2}), ints({1}, {1})}, truths({1, 0})}},
        {"LeakyRelu", {2, {x}, floats({2}, {-0.05, 0.25}), {{"negative_slope", 0.1}}}},
        {"PReLU",
         {1, {x}, floats({2}, {-1, 0.25}), {{"slope", std::vector<double>{2, 3}}, {"channelShared", true}}}},
        {"LocalResponseNormalization",
         {1,
          {floats({1, 1, 1, 2}, {1, 2})},
          floats({1, 1, 1, 2}, {1.0 / 11, 2.0 / 11}),
          {{"depth_radius", I{1}}, {"bias", 1.0}, {"alpha", 2.0}, {"beta", 1.0}}}},
        {"Adder",
         {1, {floats({1, 1, 1, 2}, {1, 5}), floats({1, 1, 1, 2}, {3, 2})}, floats({1, 1, 1, 1}, {-5})}},
        {"Identity", {1, {x}, x}},
        {"Depend", {2, {x, table}, x}},
        {"ControlDepend", {1, {x, table}, x}},
        {"Dropout", {2, {x}, x, {{"keep_prob", 0.9}}}},
        {"Assert", {2, {truths({1})}, truths({1})}},
        {"OnesLike", {2, {x}, floats({2}, {1, 1})}},
        {"FillV2", {2, {ints({1}, {2}), floats({}, {7})}, floats({2}, {7, 7})}},
        {"Permute", {1, {table}, floats({2, 2}, {1, 3, 2, 4}), {{"order", Ints{1, 0}}}}},
        {"Reverse", {1, {table}, floats({2, 2}, {2, 1, 4, 3}), {{"axis", Ints{1}}}}},
        {"Nchw2Nhwc", {1, {table.reshaped({1, 2, 1, 2})}, floats({1, 1, 2, 2}, {1, 3, 2, 4})}},
        {"SpaceToBatch", {2, {image, block, noMargins}, table.reshaped({4, 1, 1, 1})}},
        {"BatchToSpaceND", {2, {table.reshaped({4, 1, 1, 1}), block, noMargins}, image}},
        {"EmbeddingLookup", {1, {table, ints({1}, {1})}, floats({1, 2}, {3, 4})}},
        {"EmbeddingLookupFusion", {2, {table, x.reshaped({1, 2}), ints({1}, {2})}, x.reshaped({1, 2})}},
        {"ScatterElements",
         {2,
          {table, ints({2, 1}, {1, 0}), x.reshaped({2, 1})},
          floats({2, 2}, {1, -0.5, 0.25, 4}),
          {{"axis", I{1}}}}},
        {"UnsortedSegmentSum", {2, {table, ints({2}, {1, 1}), ints({}, {2})}, floats({2, 2}, {0, 0, 4, 6})}},
        // Three pixels from two: the second lies at 2/3, which the old set's default would round down.
        {"Resize",
         {1,
          {floats({1, 1, 2, 1}, {1, 2})},
          floats({1, 1, 3, 1}, {1, 2, 2}),
          {{"method", std::string("NEAREST")},
           {"newHeight", I{1}},
           {"newWidth", I{3}},
           {"nearestMode", std::string("ROUND_HALF_UP")}}}},
        // Only the shape and the range of these are defined.
        {"UniformReal", {2, {ints({1}, {3})}, floats({3}, {0.5, 0.5, 0.5}), {{"seed", I{4}}}, 0.5}},
        {"RandomStandardNormal", {2, {ints({1}, {3})}, floats({3}, {0, 0, 0}), {}, 6}},
    };
  }();
  return cases;
}

Tensor resultOfNode(const std::string& op, const DefinedCase& entry) {
  auto model = std::make_shared<Model>(Model{.formatId = "mslite", .catalog = Catalog::shipped("mslite")});
  Graph& graph = model->graphs.emplace_back();
  Node node{.op = op, .version = entry.operatorSet, .attributes = entry.attributes};
  for (const Tensor& input : entry.inputs)
    node.inputs.push_back(graph.addValue({.declared = input.type(), .weight = Weight(input)}));
  graph.outputs = node.outputs = {graph.addValue({})};
  graph.addNode(std::move(node));
  linkModel(*model);
  return Session(model, {}).run({{{}, graph.outputs[0]}})[0];
}

using MsliteOp = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, MsliteOp, testing::ValuesIn(keysOf(definedCases())), nameOfCase);

TEST_P(MsliteOp, ComputesItsDefinition) {
  const DefinedCase& entry = definedCases().at(GetParam());
  EXPECT_TRUE(isClose(resultOfNode(GetParam(), entry), entry.expected, 0, entry.tolerance));
}

TEST(MsliteOps, RefuseAGatherNdWithBatchAxes) {
  const DefinedCase batched{1,
                            {floats({1, 2}, {1, 2}), Tensor::fromInts(DType::Int32, {1, 1}, {0})},
                            {},
                            {{"batchDims", int64_t{1}}}};
  EXPECT_TRUE(failsWith("'batchDims' is not implemented", [&] { resultOfNode("GatherNd", batched); }));
}

TEST(MsliteOps, EveryRuleHasACase) {
  OpCoverage coverage;
  for (const auto& [name, recorded] : recordedCases())
    coverage.add(*readModel(memoryFile("model.ms", recorded.file)));
  for (const auto& [op, entry] : definedCases()) coverage.add("", op);
  EXPECT_THAT(coverage.rulesWithoutCase("mslite"), testing::ElementsAre("SwitchLayer"))
      << "which MsliteCalls tests";
}

}  // namespace
}  // namespace opscope::test
