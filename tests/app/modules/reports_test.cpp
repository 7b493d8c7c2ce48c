#include "app/modules/modules_fixture.h"

namespace opscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST_F(Modules, NanNamesTheModuleAndLine) {
  EXPECT_THAT(
      command("nan", {"--fill", "x=-1"}).out,
      AllOf(HasSubstr("(Log) in module 'head'"), HasSubstr("Source: /home/me/net.py:41: return x.log()")));
  const nlohmann::json report = jsonOf("nan", {"--fill", "x=-1"});
  EXPECT_EQ(report["module"], "head");
  EXPECT_EQ(report["source"]["file"], "/home/me/net.py");
  EXPECT_EQ(report["source"]["line"], 41);
  EXPECT_EQ(jsonOf("nan", {"--fill", "x=1"}).at("source"), nullptr);
}

TEST_F(Modules, DiffNamesTheLibrarysLineAndTheUsers) {
  const Words options = {folder.write("wrong.onnx", layeredNet(3, 5).bytes()), "--fill", "x=1"};
  EXPECT_THAT(command("diff", options).out,
              AllOf(HasSubstr("in module 'layers.2.mlp.scale'"),
                    HasSubstr("Source: /env/site-packages/zoo/scale.py:7"),
                    HasSubstr("Called from: /home/me/net.py:30"), HasSubstr("  layers.2.mlp.act  ")));
  const nlohmann::json report = jsonOf("diff", options);
  EXPECT_EQ(report["first_divergence"]["module"], "layers.2.mlp.scale");
  EXPECT_EQ(report["first_divergence"]["source"]["line"], 7);
  EXPECT_THAT(column(report["pairs"], "module"), Contains("layers.0.mlp.act"));
}

TEST_F(Modules, PyTorchsOwnFramesArePassedOver) {
  TorchGraph g;
  g.output(
      g.traced("log", "Log", {g.input("x", {4})},
               {{"", "net.Net", 12, "return self.act(x)", "C:\\me\\torch\\net.py"},
                {"act", "torch.nn.Log", 99, "return x.log()", "C:\\py\\site-packages\\torch\\nn\\log.py"}}));
  use(g);
  EXPECT_EQ(jsonOf("nan", {"--fill", "x=-1"})["source"]["line"], 12);
}

TEST_F(Modules, ANodeThatAToolAddedIsOnlyNearAModule) {
  TorchGraph g;
  const TorchGraph::Frames frames = {{"", "net.Net", 1}, {"head", "net.Head", 2}};
  const std::string x = g.cast("narrow", g.traced("exp", "Exp", {g.input("x", {4})}, frames), DType::Float16);
  g.output(g.traced("neg", "Neg", {x}, frames));
  use(g);
  EXPECT_THAT(command("nan", {"--fill", "x=20"}).out,
              AllOf(HasSubstr("(Cast) near module 'head'"), Not(HasSubstr("Source:"))));
  EXPECT_EQ(jsonOf("nan", {"--fill", "x=20"}).at("module"), nullptr);
}

TEST_F(Modules, TablesNameTheModule) {
  EXPECT_THAT(command("profile", {}).out, HasSubstr("layers.1.mlp.scale"));
  EXPECT_THAT(command("plan", {"--json"}).out, HasSubstr(R"("module": "head")"));
  EXPECT_THAT(command("diff", {folder.write("wrong.onnx", layeredNet(3, 5).bytes()), "--structure"}).out,
              HasSubstr("  layers.2.mlp.scale  "));
}

TEST_F(Modules, ExtractTakesAModuleAndKeepsItsOrigins) {
  const std::string part = folder.path("part.onnx");
  const nlohmann::json report = jsonOf("extract", {"--module", "layers.1.mlp", "-o", part});
  EXPECT_THAT(column(report["inputs"], "name"), ElementsAre("add_0"));
  EXPECT_THAT(column(report["outputs"], "name"), ElementsAre("relu_1"));
  EXPECT_EQ(jsonOf("extract", {"--from", "layers.0", "--to", "layers.2", "-o", part})["nodes"], 6);
  EXPECT_THAT(readFile(part), HasSubstr("/home/me/net.py"));
}

TEST_F(Modules, RandomWeightsLeaveNoOrigin) {
  const std::string part = folder.path("part.onnx");
  ASSERT_EQ(command("extract", {"--from", "layers.0", "--random-weights", "-o", part}).status, 0);
  for (const char* secret : {"layers", "mlp", "Block", "net.py", "self.", "pkg.torch", "nobody"})
    EXPECT_THAT(readFile(part), Not(HasSubstr(secret)));

  use(scriptedNet(3));
  const nlohmann::json report =
      jsonOf("extract", {"--module", "body.1", "--random-weights", "--with-data", "-o", part});
  EXPECT_THAT(column(report["outputs"], "origin"), ElementsAre("/body/body.1/Add_output_0"));
  for (const char* file : {"part.onnx", "part.inputs.npz", "part.expected.npz"})
    EXPECT_THAT(readFile(folder.path(file)), Not(HasSubstr("body"))) << file;
  model = part;
  EXPECT_EQ(column(jsonOf("run", {"--input", folder.path("part.inputs.npz")})["tensors"], "name"),
            column(report["outputs"], "name"));
}

}  // namespace
}  // namespace opscope::test
