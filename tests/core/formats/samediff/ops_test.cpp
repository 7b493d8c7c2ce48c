#include <gmock/gmock.h>

#include "core/formats/rule_cases.h"
#include "graph_file.h"
#include "op_cases.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

using samediff_files::GraphFile;
using samediff_files::ints;
using samediff_files::Port;

GraphFile fileOf(const std::string& op, const SameDiffCase& entry) {
  GraphFile file;
  std::vector<Port> inputs(entry.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = file.constant(entry.inputs[i]);
  const FlatSpec arguments = FlatSpec()
                                 .numbers(8, entry.numbers, DType::Float64)
                                 .ints(9, entry.integers, DType::Int64)
                                 .ints(10, entry.flags, DType::UInt8);
  // An op that the catalogue lacks goes by its name.
  if (Catalog::shipped("samediff")->find(op) != nullptr) {
    file.custom(op, inputs, arguments);
  } else {
    file.node(0, 0, op, inputs, arguments);
  }
  return file;
}

// A list of the rows [1, 2] and [3, 4]: its handle and its flow.
std::pair<Port, Port> twoRows(GraphFile& file) {
  const Port list = file.custom("create_list", {file.constant(ints({}, {2}))});
  const Port rows = file.constant(floats({2, 2}, {3, 4, 1, 2}));
  return {list, file.custom("scatter_list", {list, file.constant(ints({2}, {1, 0})), rows, {list.first, 1}})};
}

// Each file with what its last node gives.
const auto& sameDiffFiles() {
  static const auto files = [] {
    std::map<std::string, std::pair<GraphFile, Tensor>> all;
    const auto add = [&](const std::string& op, const GraphFile& file, const Tensor& expected) {
      int number = 0;
      while (!all.try_emplace(fmt::format("{}_{}", op, number), file, expected).second) ++number;
    };
    for (const auto& cases : {elementwiseCases(), arrayCases(), layerCases()}) {
      for (const SameDiffCase& entry : cases) {
        for (const std::string& op : entry.ops) add(op, fileOf(op, entry), entry.expected);
      }
    }
    const auto onList = [&](const char* op, const std::vector<Tensor>& operands, const Tensor& expected) {
      GraphFile file;
      auto [list, flow] = twoRows(file);
      std::vector<Port> inputs = {list};
      for (const Tensor& operand : operands) inputs.push_back(file.constant(operand));
      inputs.push_back(flow);
      flow = file.custom(op, inputs);
      if (operands.size() == 2) file.custom("read_list", {list, file.constant(ints({}, {1})), flow});
      add(op, file, expected);
    };
    onList("size_list", {}, ints({}, {2}));
    onList("read_list", {ints({}, {1})}, floats({2}, {3, 4}));
    onList("gather_list", {ints({3}, {0, 1, 0})}, floats({3, 2}, {1, 2, 3, 4, 1, 2}));
    onList("write_list", {ints({}, {1}), floats({2}, {8, 9})}, floats({2}, {8, 9}));
    onList("split_list", {floats({3}, {5, 6, 7}), ints({2}, {1, 2})}, floats({2}, {6, 7}));
    return all;
  }();
  return files;
}

using SameDiffOp = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, SameDiffOp, testing::ValuesIn(keysOf(sameDiffFiles())), nameOfCase);

TEST_P(SameDiffOp, ComputesItsDefinition) {
  const auto& [file, expected] = sameDiffFiles().at(GetParam());
  EXPECT_TRUE(isClose(file.run(), expected));
  for (const auto& refusal : inferShapes(*file.open(), 0).refusals) ADD_FAILURE() << refusal.second;
}

TEST(SameDiffOps, AssertFailsOnlyOnFalseAndNoopNever) {
  const auto runAfter = [](const char* op, int64_t truth) {
    GraphFile file;
    const Port check = file.custom(op, {file.constant(Tensor::fromInts(DType::Bool, {}, {truth}))});
    const FlatSpec waits = FlatSpec().strings(19, {fmt::format("n{}", check.first)});
    file.custom("neg", {file.constant(floats({}, {1}))}, waits);
    return file.run();
  };
  EXPECT_TRUE(isClose(runAfter("Assert", 1), floats({}, {-1})));
  EXPECT_TRUE(isClose(runAfter("noop", 0), floats({}, {-1})));
  EXPECT_TRUE(failsWith("the assertion fails", [&] { runAfter("Assert", 0); }));
}

TEST(SameDiffOps, EveryRuleHasACase) {
  OpCoverage coverage;
  for (const auto& [name, entry] : sameDiffFiles()) coverage.add(*entry.first.open());
  EXPECT_THAT(coverage.rulesWithoutCase("samediff"), testing::ElementsAre("Assert", "noop"))
      << "which have no result";
}

TEST(SameDiffOps, RefuseWhatTheirRulesPassOver) {
  const Tensor x = floats({2}, {1, -2});
  const auto run = [&](const char* op, const SameDiffCase& entry) { return fileOf(op, entry).run(); };
  EXPECT_TRUE(failsWith("input 1 is not implemented", [&] { run("abs", {.inputs = {x, x}}); }));
  EXPECT_TRUE(failsWith("'more numbers' is not", [&] { run("abs", {.inputs = {x}, .numbers = {3}}); }));
  EXPECT_TRUE(failsWith("'precise' is not", [&] { run("gelu", {.inputs = {x}, .flags = {0, 1}}); }));
  // In place, and a zero.
  EXPECT_TRUE(isClose(run("abs", {.inputs = {x}, .integers = {0}, .flags = {1}}), floats({2}, {1, 2})));
}

}  // namespace
}  // namespace opscope::test
