#include <gmock/gmock.h>

#include <cmath>

#include "core/analysis/comparing.h"
#include "model/origin.h"
#include "support/testing.h"
#include "support/torch_graph.h"

// Dumps as PyTorch's forward hooks leave them.
namespace opscope {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Hooks : public testing::Test {
 protected:
  Dump open(const NamedTensors& saved) const {
    test::writeNpz(folder.path("hooks.npz"), saved);
    return openDumps(folder.path("hooks.npz"), *model, nullptr).at(0);
  }

  std::vector<std::string> matched(const NamedTensors& saved) const {
    std::vector<std::string> names;
    for (const auto& [tensor, data] : open(saved).tensors) names.push_back(qualifiedName(*model, tensor));
    return names;
  }

  static Tensor row(float first) { return test::floats({4}, {first, 2, 3, 4}); }

  ModelPtr model = test::modelOf(test::layeredNet(2));
  test::ScratchFolder folder;
};

TEST_F(Hooks, NameTheModuleThatTheExportGotWrong) {
  // A layer gives x + relu(2x), which for a positive x is 3x.
  const auto times = [](float positive, float negative) {
    return test::floats({4}, {positive, 2 * positive, 3 * positive, -negative});
  };
  const NamedTensors saved = {{"x", times(1, 1)},
                              {"layers.0.mlp.scale", times(2, 2)},
                              {"layers.0.mlp.act", times(2, 0)},
                              {"layers.0", times(3, 1)},
                              {"layers.1.mlp.scale", times(6, 2)},
                              {"layers.1.mlp.act", times(6, 0)},
                              {"layers.1", times(9, 1)},
                              {"", test::floats({4}, {std::log(9.F), std::log(18.F), std::log(27.F), NAN})}};
  ComparisonRequest request = test::requestOf(model, model);
  request.dumpB = open(saved);
  EXPECT_EQ(test::compare(request).verdict, Verdict::Same);

  model = test::modelOf(test::layeredNet(2, 5));
  request = test::requestOf(model, model);
  request.dumpB = open(saved);
  EXPECT_EQ(modulePathOf(*model, test::compare(request).firstDivergence.value().a), "layers.1.mlp.scale");

  request.dumpB = open({saved[0], saved[3], saved[6], saved[7]});
  const Divergence coarse = test::compare(request).firstDivergence.value();
  EXPECT_EQ(modulePathOf(*model, coarse.a), "layers.1");
  EXPECT_THAT(coarse.causes, testing::Contains(testing::HasSubstr("lacks 2 of the tensors")));
}

TEST_F(Hooks, TakeTheItemOfATupleThatHasTheResultsShape) {
  const NamedTensors saved = {{"layers.0.0", row(1)}, {"layers.0.1", test::floats({2}, {1, 2})}};
  EXPECT_THAT(matched(saved), ElementsAre("add_0"));
  EXPECT_THAT(open(saved).unmatched, ElementsAre("layers.0.1"));
  EXPECT_THAT(matched({{"layers.0.0", row(1)}, {"layers.0.1", row(2)}, {"head", row(3)}}),
              ElementsAre("log"));
}

TEST_F(Hooks, LeaveOutWhatAnInPlaceOpOverwrote) {
  const NamedTensors saved = {{"layers.0.mlp.scale", row(0)}, {"layers.0.mlp.act", row(0)}};
  EXPECT_THAT(matched(saved), ElementsAre("relu_0"));
  EXPECT_THAT(open(saved).notes, ElementsAre(testing::HasSubstr("'layers.0.mlp.scale'")));
  EXPECT_THAT(open({{"layers.0.mlp", row(0)}, {"layers.0.mlp.act", row(0)}}).notes, IsEmpty());
}

// The module "relu" runs twice, the second time on more rows, and a tensor of another module has its name.
ModelPtr withSharedModule() {
  test::TorchGraph g;
  const auto call = [&](const std::string& name, const std::string& op, const test::OnnxGraph::Names& inputs,
                        const std::string& path, int line) {
    return g.traced(name, op, inputs, {{"", "net.Net", line, "x = f(x)"}, {path, "net.Part", 1, "return"}});
  };
  std::string x = call("relu", "Neg", {g.input("x", {4})}, "first", 10);
  x = call("once", "Relu", {x}, "relu", 11);
  x = call("spread", "Add", {x, g.constant("zeros", {2, 1}, {0, 0})}, "middle", 12);
  g.output(call("twice", "Relu", {x}, "relu", 13));
  return test::modelOf(g);
}

TEST_F(Hooks, TellAModuleFromItsNamesakeByTheOtherNames) {
  model = withSharedModule();
  const Tensor rows = test::floats({2, 4}, {1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_THAT(matched({{"relu", row(1)}, {"middle", rows}}), ElementsAre("once", "spread"));
  EXPECT_THAT(matched({{"relu", row(1)}, {"spread", rows}}), ElementsAre("relu", "spread"));
  EXPECT_THAT(matched({{"relu", row(1)}, {"twice", rows}}), ElementsAre("twice"));
  EXPECT_THAT(matched({{"relu@1", rows}}), ElementsAre("twice"));
  EXPECT_THAT(matched({{"relu@0", rows}, {"first", row(1)}}), ElementsAre("relu"));
}

}  // namespace
}  // namespace opscope
