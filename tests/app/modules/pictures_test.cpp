#include <fmt/core.h>

#include "app/modules/modules_fixture.h"

namespace opscope::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

TEST_F(Modules, LayersOfOneClassAreAPile) {
  use(layeredNet(12));
  EXPECT_THAT(column(picture()["boxes"], "op"), UnorderedElementsAre("x", "Block ×12", "Log", "log"));
  const nlohmann::json opened = picture({"--expand", "layers.7.mlp"});
  EXPECT_THAT(column(opened["groups"], "name"),
              UnorderedElementsAre("layers.0-11", "layers.7", "layers.7.mlp"));
  EXPECT_THAT(column(opened["boxes"], "module"), IsSupersetOf({"layers.7.mlp.scale", "layers.7.mlp.act"}));
  EXPECT_THAT(column(picture({"--focus", "layers.7.mlp"})["groups"], "name"), Contains("layers.7.mlp"));
  EXPECT_THAT(column(picture({"--focus", "layers.7.mlp.act"})["boxes"], "name"), Contains("node_relu_7"));
  EXPECT_THAT(command("export", {"--expand", "layer.7", "-o", folder.path("a.svg")}).err,
              HasSubstr("'layers.7'"));
}

TEST_F(Modules, TheTorchScriptExportersScopesAreModules) {
  use(scriptedNet(12));
  EXPECT_THAT(column(picture()["boxes"], "op"), Contains("body ×12"));
  for (const char* name : {"body.3", "/body/body.3"})
    EXPECT_THAT(column(picture({"--focus", name})["groups"], "name"), Contains("body.3")) << name;
}

TEST_F(Modules, WithoutOriginsTheWeightsNamesGiveGroupsButNoResults) {
  OnnxGraph g;
  std::string x = g.input("x", {1, 1});
  for (int i = 0; i < 8; ++i) {
    std::string y = x;
    for (const char* layer : {"up", "down"}) {
      const std::string id = fmt::format("{}{}", layer, i);
      y = g.node(fmt::format("product_{}", id), "MatMul",
                 {y, g.constant(fmt::format("val_{}", id), {1, 1}, {2})});
      y = g.node(fmt::format("sum_{}", id), "Add",
                 {y, g.constant(fmt::format("blocks.{}.{}.bias", i, layer), {1}, {1})});
    }
    x = g.node(fmt::format("skip{}", i), "Add", {x, y});
  }
  g.output(x);
  use(g);
  EXPECT_THAT(column(picture()["boxes"], "op"), UnorderedElementsAre("x", "blocks ×8", "skip7"));
  EXPECT_THAT(column(picture({"--focus", "blocks.3"})["boxes"], "name"),
              IsSupersetOf({"product_up3", "sum_down3", "skip3"}));
  EXPECT_THAT(refusalOf("blocks.3"), HasSubstr("there is no tensor or node"));
}

}  // namespace
}  // namespace opscope::test
