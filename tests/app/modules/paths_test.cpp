#include "app/modules/modules_fixture.h"

namespace opscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

TEST_F(Modules, APathNamesTheResult) {
  EXPECT_THAT(valuesOf("layers.1"), ElementsAre(Pair("layers.1", 9)));
  EXPECT_THAT(valuesOf("layers.1.mlp"), ElementsAre(Pair("layers.1.mlp", 6)));
  EXPECT_THAT(refusalOf("layers"), AllOf(HasSubstr("never called"), HasSubstr("'layers.0'")));
  EXPECT_THAT(refusalOf("layers.1.mpl"), HasSubstr("'layers.1.mlp'"));
}

TEST_F(Modules, TheTorchScriptExportersNamesGivePaths) {
  use(scriptedNet(2));
  EXPECT_THAT(valuesOf("stem"), ElementsAre(Pair("stem", 3)));
  EXPECT_THAT(valuesOf("body.1.fc"), ElementsAre(Pair("body.1.fc", 18)));
  EXPECT_THAT(valuesOf("body.0"), ElementsAre(Pair("body.0", 9)));
}

TEST_F(Modules, EachCallHasItsOwnResult) {
  TorchGraph g;
  const TorchGraph::Frame square{"square", "net.Square", 5, "return x * x"};
  std::string x = g.input("x", {4});
  x = g.traced("add", "Add", {x, x}, {{"", "net.Net", 1}});
  x = g.traced("mul", "Mul", {x, x}, {{"", "net.Net", 2}, square});
  g.output(g.traced("mul_1", "Mul", {x, x}, {{"", "net.Net", 3}, square}));
  use(g);
  EXPECT_THAT(valuesOf("square"), ElementsAre(Pair("square@0", 4), Pair("square@1", 16)));
  EXPECT_THAT(valuesOf("square@1"), ElementsAre(Pair("square@1", 16)));
  EXPECT_THAT(command("extract", {"--module", "square", "-o", folder.path("part.onnx")}).err,
              HasSubstr("called 2 times"));
}

TEST_F(Modules, AResultThatTheExporterDroppedIsRefused) {
  // `first` ends with a transpose, which `second` undoes, so neither is in the file.
  TorchGraph g;
  const TorchGraph::Frame root{"", "net.Net", 1};
  const std::string x = g.traced("neg", "Neg", {g.input("x", {2, 3})}, {root, {"first", "net.First", 5}});
  g.output(g.traced("abs", "Abs", {x}, {root, {"second", "net.Second", 9}}, {}, {"transpose_1"}));
  use(g);
  EXPECT_THAT(refusalOf("first"), AllOf(HasSubstr("may not hold the result"), HasSubstr("'node_neg'")));
  EXPECT_THAT(valuesOf("second"), ElementsAre(Pair("second", 1)));
}

TEST_F(Modules, AFoldedConvolutionHasNoResultOfItsOwn) {
  TorchGraph g;
  g.output(g.traced("getitem", "Conv",
                    {g.input("x", {1, 1, 2, 2}), g.constant("stem.conv.weight", {1, 1, 1, 1}, {5})},
                    {{"", "net.Net", 1}, {"stem.bn", "torch.nn.modules.batchnorm.BatchNorm2d", 2}},
                    {{"pkg.onnxscript.rewriter.rule_name", "FuseBatchNormIntoConv"}}));
  use(g);
  EXPECT_THAT(valuesOf("stem.bn"), ElementsAre(Pair("stem.bn", 5)));
  EXPECT_THAT(refusalOf("stem.conv"), HasSubstr("folded it and module 'stem.bn'"));
  EXPECT_THAT(command("plan", {}).out, HasSubstr("Module: stem.conv + bn"));
}

TEST_F(Modules, ATensorOfTheSameNameWinsAndSaysSo) {
  TorchGraph g;
  const std::string x = g.traced("neg", "Neg", {g.input("x", {4})}, {{"", "net.Net", 1}});
  g.output(g.traced("abs", "Abs", {x}, {{"", "net.Net", 2}, {"neg", "net.Odd", 5}}));
  use(g);
  EXPECT_THAT(valuesOf("neg"), ElementsAre(Pair("neg", -1)));
  EXPECT_THAT(command("run", {"--node", "neg"}).err, HasSubstr("not for the module, which is 'neg@0'"));
  EXPECT_THAT(valuesOf("neg@0"), ElementsAre(Pair("neg@0", 1)));
}

TEST_F(Modules, MetadataThatIsNotPyTorchsGivesNoModule) {
  for (const char* scopes :
       {"", "[", "['', 'a", "['a\\", "[1, 2]", "['_empty_nn_module_stack_from_metadata_hook', 'y']"}) {
    OnnxGraph g;
    g.add(wire::Writer()
              .text(1, g.input("x", {4}))
              .text(2, "y")
              .text(4, "Log")
              .message(9, wire::Writer().text(1, "pkg.torch.onnx.name_scopes").text(2, scopes)));
    g.output("y");
    use(g);
    EXPECT_EQ(jsonOf("nan", {"--fill", "x=-1"}).at("module"), nullptr) << scopes;
  }
}

}  // namespace
}  // namespace opscope::test
