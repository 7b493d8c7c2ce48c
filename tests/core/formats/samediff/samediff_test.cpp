#include <gmock/gmock.h>

#include "formats/flatbuffer/flat_spec.h"
#include "formats/formats.h"
#include "formats/samediff/op_list.h"
#include "formats/samediff/op_names.h"
#include "graph_file.h"
#include "runner/session.h"
#include "support/seeds.h"
#include "support/testing.h"

namespace opscope {
namespace {

using test::failsWith;
using test::floats;
using test::isClose;
using testing::ElementsAre;
using namespace samediff_files;

enum Logic : uint8_t { Switch = 30, Merge = 60, LoopCond = 70, NextIteration = 80, Exit = 90, Enter = 100 };

// These files also give the fuzzer a seed for each op.
TEST(SameDiff, FindsEveryOpOfTheCatalogueByItsHash) {
  for (const OpSchema& op : Catalog::shipped("samediff")->ops()) {
    GraphFile file;
    const Port x = file.constant(floats({1, 2, 2, 1}, {1, 2, 3, 4}));
    const Port axes = file.constant(ints({2}, {1, 2}));
    file.custom(op.name, {x, x, axes},
                FlatSpec().numbers(8, {1, 2}, DType::Float64).ints(9, {1, 1, 1}, DType::Int64));
    EXPECT_EQ(file.open()->graphs[0].nodes[0].op, op.name);
  }
}

TEST(SameDiff, HashesNamesAsRealFilesDo) {
  EXPECT_EQ(samediff::hashOfName("matmul"), -273014250715117663);
  EXPECT_EQ(samediff::hashOfName("add"), -5176033361941572836);
}

TEST(SameDiff, LabelsArgumentsFromTheCatalogue) {
  GraphFile file;
  file.custom("matmul", {file.constant(floats({}, {1}))}, FlatSpec().ints(9, {1, 0, 0, 7, 8}, DType::Int64));
  const ModelPtr model = file.open();
  const Node& node = model->graphs[0].nodes[0];
  EXPECT_EQ(node.op, "matmul");
  EXPECT_EQ(std::get<int64_t>(*node.attribute("transX")), 1);
  EXPECT_THAT(std::get<Ints>(*node.attribute("more integers")), ElementsAre(7, 8));
}

TEST(SameDiff, ReadsColumnMajorArraysAndScalarOperands) {
  GraphFile file;
  const Port x = file.constant(array(floats({2, 3}, {1, 4, 2, 5, 3, 6}), 'f'));
  file.node(10, 5, "rsub_scalar", {x}, FlatSpec().table(18, array(floats({}, {10}))));
  EXPECT_TRUE(isClose(file.run(), floats({2, 3}, {9, 8, 7, 6, 5, 4})));
}

TEST(SameDiff, RunsALoopInBothLayouts) {
  for (const bool is2018 : {false, true}) {
    GraphFile file(is2018);
    const Port start = file.logic(Enter, {file.constant(floats({}, {3}))});
    const Port limit = file.logic(Enter, {file.constant(floats({}, {20}))});
    const Port x = file.logic(Merge, {start, {file.nextId() + 5, 0}});
    const Port less = is2018 ? file.node(5, 5, "", {x, limit}) : file.custom("less", {x, limit});
    const int fork = file.logic(Switch, {x, file.logic(LoopCond, {less})}).first;
    file.logic(NextIteration, {file.custom("add", {{fork, 1}, {fork, 1}})});
    file.logic(Exit, {{fork, 0}});
    EXPECT_TRUE(isClose(file.run(), floats({}, {24}))) << is2018;
  }
}

TEST(SameDiff, MergesABranchThatIsAConstant) {
  for (const double x : {-2, 2}) {
    GraphFile file;
    const Port input = file.constant(floats({}, {x}));
    const Port zero = file.constant(floats({}, {0}));
    const int fork = file.logic(Switch, {input, file.custom("greater", {input, zero})}).first;
    file.logic(Merge, {zero, file.custom("square", {{fork, 1}})});
    EXPECT_TRUE(isClose(file.run(), floats({}, {x > 0 ? 4.0 : 0.0})));
  }
}

TEST(SameDiff, FollowsAListThroughItsFlow) {
  GraphFile file;
  const Port one = file.constant(ints({}, {1}));
  const Port list = file.custom("create_list", {one});
  const Port written =
      file.custom("write_list", {list, one, file.constant(floats({2}, {8, 9})), {list.first, 1}});
  file.custom("read_list", {list, one, written});
  EXPECT_TRUE(isClose(file.run(), floats({2}, {8, 9})));
}

TEST(SameDiff, OpensWhatItCannotRun) {
  GraphFile absent;
  absent.custom("add", {absent.constant(floats({}, {1})), {99, 0}});
  EXPECT_EQ(absent.open()->problems.size(), 1);
  EXPECT_TRUE(failsWith("id 99:0", [&] { absent.run(); }));

  GraphFile bare;
  bare.custom("conv2d", {bare.constant(floats({}, {1})), {1, 0}});
  EXPECT_TRUE(failsWith("integer arguments", [&] { bare.run(); }));

  GraphFile old(true);
  old.node(1, 1, "", {old.constant(floats({1, 2}, {1, 2}))}, FlatSpec().ints(11, {1}));
  EXPECT_TRUE(failsWith("do not say whether", [&] { old.run(); }));
}

TEST(OpList, SortsArgumentsByKindAndIndex) {
  const FilePtr file = test::memoryFile("ops", R"(opList { name: "f" opDeclarationType: OP_IMPL
      argDescriptor { name: "b" argType: INPUT_TENSOR argIndex: 1 }
      argDescriptor { name: "size" argType: INT64 argIndex: 2 }
      argDescriptor { name: "a" argType: INPUT_TENSOR } })");
  ASSERT_TRUE(samediff::isOpList(*file));
  const OpSchema op = samediff::readOpList(*file).ops().at(0);
  ASSERT_EQ(op.inputs.size(), 2);
  EXPECT_EQ(op.inputs[0].name, "a");
  EXPECT_EQ(op.attributes.at(0).description, "int64 argument 2");
}

}  // namespace
}  // namespace opscope
