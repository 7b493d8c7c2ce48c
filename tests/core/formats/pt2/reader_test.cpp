#include <gmock/gmock.h>

#include "core/formats/pt2/program_folder.h"
#include "formats/pt2/guards.h"
#include "model/origin.h"
#include "runner/session.h"

namespace opscope {
namespace {

using test::failsWith;
using test::floats;
using test::isClose;
using testing::HasSubstr;

class Pt2Reader : public testing::Test, protected test::ProgramFolder {
 protected:
  Tensor run(size_t output, const Tensor& x = {}) const {
    const ModelPtr model = open();
    RunOptions options;
    if (x.valid()) options.feeds[{{}, model->graphs[0].inputs[0]}] = x;
    return Session(model, options).run({{{}, model->graphs[0].outputs.at(output)}})[0];
  }
};

TEST_F(Pt2Reader, ReadsAWeightByItsStrides) {
  parameter("weight", {"2", "3"}, {1, 2}, floats({6}, {1, 2, 3, 4, 5, 6}));
  node("neg", "aten.neg.default", {"2", "3"}, {{"self", tensor("p_weight")}});
  EXPECT_TRUE(isClose(run(0), floats({2, 3}, {-1, -3, -5, -2, -4, -6})));
  EXPECT_EQ(open()->graphs[0].values[0].stateName, "fc.weight");
  EXPECT_TRUE(open()->graphs[0].inputs.empty());
}

TEST_F(Pt2Reader, RefusesAWeightThatReachesPastItsStorage) {
  parameter("weight", {"2", "3"}, {4, 1}, floats({6}, {1, 2, 3, 4, 5, 6}));
  node("neg", "aten.neg.default", {"2", "3"}, {{"self", tensor("p_weight")}});
  EXPECT_TRUE(failsWith("needs a storage of 28 bytes", [&] { run(0); }));
}

TEST_F(Pt2Reader, OpensAModelFromTheMetaDeviceButDoesNotRunIt) {
  parameter("weight", {"2"}, {1}, floats({0}, {}));
  node("neg", "aten.neg.default", {"2"}, {{"self", tensor("p_weight")}});
  EXPECT_EQ(open()->graphs[0].nodes.size(), 1);
  EXPECT_TRUE(failsWith("meta device", [&] { run(0); }));
}

TEST_F(Pt2Reader, ReadsModulesAndTheTraceback) {
  input("x", {"2"});
  node("relu", "aten.relu.default", {"2"}, {{"self", tensor("x")}},
       R"("nn_module_stack": "L__self__,,Net;getattr(L['self'], '0'),layers.0,net.Block;act@1,act,ReLU",
          "stack_trace": "File \"net.py\", line 3", "torch_fn": "relu_1")");
  const ModelPtr model = open();
  const Node& relu = model->graphs[0].nodes[0];
  EXPECT_THAT(relu.origin->modules,
              testing::ElementsAre(ModuleCall{"layers.0", "net.Block", 0}, ModuleCall{"act", "ReLU", 1}));
  EXPECT_EQ(relu.origin->traceback, "File \"net.py\", line 3");
  EXPECT_THAT(relu.metadata, testing::Contains(testing::Pair("torch_fn", "relu_1")));
}

TEST_F(Pt2Reader, RefusesAResultThatContradictsTheFile) {
  input("x", {"2"});
  node("neg", "aten.neg.default", {"3"}, {{"self", tensor("x")}});
  EXPECT_TRUE(failsWith("where the file says float32[3]", [&] { run(0); }));
}

TEST_F(Pt2Reader, RefusesAnArgumentThatNoRuleReads) {
  input("x", {"2"});
  node("neg", "aten.neg.default", {"2"}, {{"self", tensor("x")}, {"twice", R"({"as_bool": true})"}});
  EXPECT_TRUE(failsWith("'twice' is not implemented", [&] { run(0); }));
}

TEST_F(Pt2Reader, RefusesWhatIsReadAfterAWriteThatItCannotCompute) {
  input("x", {"2"});
  node("before", "aten.neg.default", {"2"}, {{"self", tensor("x")}});
  node("written", "aten.digamma_.default", {"2"}, {{"self", tensor("x")}});
  node("after", "aten.neg.default", {"2"}, {{"self", tensor("x")}});
  EXPECT_TRUE(isClose(run(0, floats({2}, {1, 2})), floats({2}, {-1, -2})));
  EXPECT_TRUE(failsWith("digamma_", [&] { run(2, floats({2}, {1, 2})); }));
}

TEST_F(Pt2Reader, SaysThatAModelWasExportedInTrainingMode) {
  input("x", {"2"});
  node("dropout", "aten.dropout.default", {"2"},
       {{"input", tensor("x")}, {"p", R"({"as_float": 0.5})"}, {"train", R"({"as_bool": true})"}});
  EXPECT_THAT(open()->problems.at(0).text, HasSubstr("call eval()"));
}

TEST_F(Pt2Reader, JoinsTheDimensionsThatAGuardEquates) {
  input("x", {"s1"});
  input("y", {"s2"});
  node("add", "aten.add.Tensor", {"s2"}, {{"self", tensor("x")}, {"other", tensor("y")}});
  guards = R"("L['y'].size()[0] == L['x'].size()[0]")";
  ranges = R"("s2": {"min_val": 3, "max_val": 9})";
  const ModelPtr model = open();
  EXPECT_EQ(model->graphs[0].values[0].declared, model->graphs[0].values[1].declared);
  const DimensionRange& range = model->dimensionRanges.at("s1");
  EXPECT_EQ(std::tuple(range.least, range.usual, range.most), std::tuple(3, 4, 9));
}

TEST_F(Pt2Reader, NamesTheCauseOfADamagedProgram) {
  input("x", {"2"});
  node("neg", "aten.neg.default", {"2"}, {{"self", tensor("y")}});
  EXPECT_TRUE(failsWith("'y' is used before anything gives it", [&] { open(); }));
  EXPECT_TRUE(failsWith("is not valid JSON", [&] { open(program().substr(0, 90)); }));
  EXPECT_TRUE(failsWith("is damaged", [&] { open("{}"); }));
  major = 5;
  EXPECT_TRUE(failsWith("version 5 of PyTorch's schema", [&] { open(); }));
}

TEST_F(Pt2Reader, SaysThatCompiledCodeIsNoProgram) {
  folder.write("archive_format", "pt2");
  folder.write("data/aotinductor/model/model.so", "code");
  EXPECT_TRUE(failsWith("AOTInductor", [&] { openModel(folder.path()); }));
}

TEST(Pt2Guard, FollowsPythonsArithmetic) {
  const auto holds = [](const std::string& guard) {
    return pt2::evaluateGuard(guard,
                              [](const std::string& input, int64_t axis) {
                                return input == "past_0" ? Dim(7 + axis) : Dim::unknown();
                              })
        .holds;
  };
  EXPECT_EQ(holds("L['past'][0].size()[1] <= 8"), true);
  EXPECT_EQ(holds("L['past'][0].size()[0] % 2 == 0"), false);
  EXPECT_EQ(holds("(1 - L['past'][0].size()[1]) // 2 == -4"), true);
  EXPECT_EQ(holds("max(1, L['past'][0].size()[0]) != 7 or 2*3 > 6"), false);
  EXPECT_EQ(holds("L['other'].size()[0] == 3"), std::nullopt);
  EXPECT_EQ(holds("__import__('os') == 3"), std::nullopt);
}

}  // namespace
}  // namespace opscope
