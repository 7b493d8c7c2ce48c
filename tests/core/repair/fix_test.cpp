#include <algorithm>
#include <cmath>

#include "core/repair/repair_fixture.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Fixing : public Repair {
 protected:
  // Three layers. "idle" has the largest own error but hardly reaches the output. One column of "wide" makes
  // the step of its others coarse, and the last layer reads only those.
  std::string layers(bool quantized) {
    constexpr int64_t size = 16;
    OnnxGraph graph;
    const auto layer = [&](const std::string& name, const std::string& input, std::vector<double> weights) {
      double scale = 0;
      for (const double weight : weights) scale = std::max(scale, std::abs(weight) / 127);
      if (!quantized)
        return graph.node(name, "MatMul", {input, graph.constant(name + "_w", {size, size}, weights)});
      for (double& weight : weights) weight = std::round(weight / scale);
      graph.node(name + "_w", "DequantizeLinear",
                 {graph.constant(name + "_q", {size, size}, weights, DType::Int8),
                  graph.constant(name + "_s", {}, {scale})});
      return graph.node(name, "MatMul", {input, name + "_w"});
    };
    std::vector<double> wide = seededValues(size * size, 1), idle = seededValues(size * size, 2),
                        last = seededValues(size * size, 3);
    wide[0] = 40;
    idle[size * size - 1] = 400;
    std::fill_n(last.begin(), size, 0);
    graph.input("x", {4, size});
    graph.node("faint", "Mul", {layer("idle", "x", idle), graph.constant("little", {}, {1e-5})});
    graph.output(graph.node("y", "Add", {layer("last", layer("wide", "x", wide), last), "faint"}));
    return folder.write(quantized ? "b.onnx" : "a.onnx", graph.bytes());
  }
};

TEST_F(Fixing, TheRankingGoesByEffectAndNamesTheCure) {
  const nlohmann::json ranking =
      jsonOf({"diff", layers(false), layers(true), "--rank", "--max-error", "0.01"}, 1)["ranking"];
  ASSERT_EQ(ranking.size(), 3);
  EXPECT_EQ(ranking[0]["a"], "wide");
  EXPECT_GT(ranking[0]["gain"], 0.9);
  EXPECT_EQ(ranking[0]["from_weights"], 1);
  EXPECT_THAT(ranking[0]["cure"].get<std::string>(), HasSubstr("per-channel"));
}

TEST_F(Fixing, TheRankingTellsActivationsApartAndFindsAnOutlier) {
  const auto model = [&](bool quantized) {
    OnnxGraph graph;
    std::vector<double> gains(4000, 1), reads(4000, 1);
    gains[0] = 300;
    reads[0] = 0;
    std::string last =
        graph.node("spiky", "Mul", {graph.input("x", {4000}), graph.constant("gains", {4000}, gains)});
    if (quantized)
      last = graph.node(
          "dq", "DequantizeLinear",
          {graph.node("q", "QuantizeLinear",
                      {last, graph.constant("s", {}, {1.2}), graph.constant("z", {}, {0}, DType::UInt8)}),
           "s", "z"});
    graph.output(graph.node("y", "Mul", {last, graph.constant("reads", {4000}, reads)}));
    return folder.write(quantized ? "b.onnx" : "a.onnx", graph.bytes());
  };
  const nlohmann::json first = jsonOf({"diff", model(false), model(true), "--rank"}, 1)["ranking"][0];
  EXPECT_EQ(first["a"], "spiky");
  EXPECT_EQ(first["from_weights"], 0);
  EXPECT_THAT(first["cure"].get<std::string>(), HasSubstr("clipping outliers"));
}

TEST_F(Fixing, TheFewestLayersAreRestoredAndTheResultPassesDiff) {
  const std::string a = layers(false), b = layers(true);
  const nlohmann::json fix = jsonOf({"fix", a, b, "-o", out, "--max-error", "0.02"});
  EXPECT_THAT(fix["kept"].get<std::vector<std::string>>(), ElementsAre("wide"));
  EXPECT_GT(fix["error_before"], 0.02);
  EXPECT_GT(fix["bytes"], fix["bytes_before"]);
  jsonOf({"diff", a, out, "--max-error", "0.02"});
  EXPECT_EQ(jsonOf({"fix", a, b, "-o", out, "--max-error", "0.9"})["kept"].size(), 0);
  EXPECT_THAT(errorOf({"fix", a, b, "-o", b}), HasSubstr("has read this file"));
}

TEST_F(Fixing, Float16KeepsANormInFloat32AndClampsAMask) {
  OnnxGraph graph;
  graph.node("large", "Mul", {graph.input("x", {2, 4}), graph.constant("gain", {}, {1000})});
  graph.node("root", "Sqrt",
             {graph.node("mean", "ReduceMean", {graph.node("square", "Mul", {"large", "large"})})});
  graph.node("masked", "Add",
             {graph.node("normal", "Div", {"large", "root"}), graph.constant("mask", {4}, {0, 0, 0, -1e30})});
  graph.output(graph.node("y", "Softmax", {"masked"}));
  const std::string model = folder.write("model.onnx", graph.bytes());
  const nlohmann::json fix = jsonOf({"fix", model, "--fp16", "-o", out});
  EXPECT_THAT(fix["kept"].get<std::vector<std::string>>(), ElementsAre("square", "mean", "root"));
  EXPECT_EQ(fix["clamped_masks"], 1);
  EXPECT_GT(fix["error_before"], 0.05);
  EXPECT_LT(fix["error"], 0.01);
  EXPECT_EQ(jsonOf({"info", out})["outputs"][0]["name"], "y");
  jsonOf({"nan", out});
}

TEST_F(Fixing, Float16KeepsMoreForATighterBound) {
  const nlohmann::json fix = jsonOf({"fix", layers(false), "--fp16", "-o", out, "--max-error", "1e-5"});
  EXPECT_THAT(fix["kept"].get<std::vector<std::string>>(), testing::IsSupersetOf({"wide", "last", "y"}));
  EXPECT_LT(fix["error"], 1e-5);
}

class Reducing : public Repair {
 protected:
  std::string chainWithErfAt(int place) {
    OnnxGraph graph;
    std::string last = graph.input("x", {2});
    for (int i = 0; i < 1000; ++i)
      last = graph.node("n" + std::to_string(i), i == place ? "Erf" : "Neg", {last});
    graph.output(last);
    return folder.write("a; touch $(b).onnx", graph.bytes());
  }
};

TEST_F(Reducing, OneNodeOfAThousandIsFoundWithItsRealInput) {
  const nlohmann::json result =
      jsonOf({"reduce", chainWithErfAt(637), "-o", out, "--input", "x=2,3", "--check", "! grep -q Erf"});
  EXPECT_EQ(result["nodes"].dump(), R"(["n637"])");
  EXPECT_LE(result["calls"], 30);
  EXPECT_EQ(
      jsonOf({"run", out, "--input", folder.path("out.inputs.npz"), "--node", "n636"})["tensors"][0]["min"],
      -3);
}

TEST_F(Reducing, ACommandThatPassesOrCannotStartIsAnError) {
  EXPECT_THAT(errorOf({"reduce", chainWithErfAt(-1), "-o", out, "--check", "! grep -q Erf"}),
              HasSubstr("passes on the whole model"));
  EXPECT_THAT(errorOf({"reduce", chainWithErfAt(1), "-o", out, "--check", "./no-such-check"}),
              HasSubstr("could not be started"));
}

}  // namespace
}  // namespace opscope::test
