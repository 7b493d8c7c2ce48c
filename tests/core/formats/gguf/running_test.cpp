#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "core/formats/gguf/made_files.h"
#include "runner/session.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

Tensor resultOf(const ModelPtr& model, const std::string& name) {
  RunOptions options;
  options.feeds[{{}, valueNamed(*model, "tokens")}] = Tensor::of<int64_t>({8}, {3, 1, 4, 1, 5, 9, 2, 6});
  return Session(model, options).run({{{}, valueNamed(*model, name)}})[0];
}

TEST(GgufRunning, EachArchitectureMatchesLlamaCpp) {
  for (const std::string name : {"llama", "qwen2", "qwen3", "gemma3"}) {
    const ModelPtr model = openModel(recordedGguf(name + ".gguf"));
    const NamedTensors expected = readNpz(recordedGguf(name + ".npz"));
    ASSERT_EQ(expected.size(), 5);
    const double tolerance = name == "gemma3" ? 1e-2 : 1e-4;  // llama.cpp has GELU as a table of float16.
    for (const auto& [tensor, values] : expected)
      EXPECT_TRUE(isClose(resultOf(model, tensor).reshaped(values.shape()), values, 0, tolerance))
          << name << " " << tensor;
  }
}

// The widths make one, and then two unequal, blocks of terms. 70 tokens leave a panel part empty.
TEST(GgufRunning, BlocksGiveWhatTheirValuesDo) {
  const auto rounded = [](const Tensor& values) {
    std::vector<double> steps = values.toDoubles();
    for (double& step : steps) step = std::round(step * 512) / 512;
    return plainTensor(floats(values.shape(), steps));
  };
  for (const int64_t width : {32, 416}) {
    EXPECT_TRUE(isClose(resultOf(madeLlama(width, q8Tensor).open(), "result_output"),
                        resultOf(madeLlama(width, rounded).open(), "result_output"), 1e-5, 1e-5));
  }
}

TEST(GgufRunning, WhatIsNotUnderstoodLeavesATreeOfTensors) {
  const auto reason = [](const std::function<void(MadeFile&)>& change) {
    MadeFile file = madeLlama(4);
    change(file);
    const ModelPtr model = file.open();
    EXPECT_FALSE(hasGraph(*model));
    EXPECT_EQ(model->graphs[0].values.size(), file.tensors.size());
    return model->whyNoGraph;
  };
  const std::map<std::string, std::string> settings = {
      {"llama.expert_count", countSetting(8)},
      {"llama.attention.clamp_kqv", numberSetting(8)},
      {"llama.rope.scaling.type", textSetting("longrope")},
      {"llama.rope.dimension_count", countSetting(1)},
      {"llama.attention.head_count", countSetting(0)},
      {"llama.attention.head_count_kv", textsSetting({"1"})}};
  for (const auto& setting : settings)
    EXPECT_THAT(reason([&](MadeFile& file) { file.settings[setting.first] = setting.second; }),
                HasSubstr(setting.first));
  for (const char* name : {"blk.0.ffn_gate_exps.weight", "blk.1.attn_norm.weight", "blk.0.attn_q.weight"})
    EXPECT_THAT(reason([&](MadeFile& file) { file.tensors[name] = plainTensor(noise({4}, 0)); }),
                HasSubstr(name));
  EXPECT_THAT(reason([](MadeFile& file) { file.tensors.erase("output_norm.weight"); }),
              HasSubstr("'output_norm.weight' is missing"));
  EXPECT_THAT(reason([](MadeFile& file) { file.settings["general.architecture"] = textSetting("mamba"); }),
              HasSubstr("'mamba'"));
}

class GgufCommands : public testing::Test {
 protected:
  std::string write(MadeFile file, const std::string& architecture = "llama") {
    file.settings["general.architecture"] = textSetting(architecture);
    return folder_.write(std::to_string(++files_) + ".gguf", file.bytes());
  }

  static json report(std::vector<std::string> arguments, int status) {
    arguments.emplace_back("--json");
    const ProgramResult result = runOpscope(arguments);
    EXPECT_EQ(result.status, status) << result.out << result.err;
    return json::parse(result.out);
  }

 private:
  ScratchFolder folder_;
  int files_ = 0;
};

TEST_F(GgufCommands, ProductsTakeBlocksAsTheyAreStored) {
  const std::string plan = report({"plan", write(madeLlama(32, q8Tensor))}, 0).dump();
  EXPECT_THAT(plan, HasSubstr("MatMul(Q8_0)"));
}

TEST_F(GgufCommands, InfoListsEveryTensorBesideTheGraph) {
  const json tensors = report({"info", write(madeLlama(32, q8Tensor))}, 0)["tensors"];
  ASSERT_EQ(tensors.size(), 11);
  EXPECT_EQ(tensors.back()["name"], "token_embd.weight");
  EXPECT_EQ(tensors.back()["block_type"], "Q8_0");
}

TEST_F(GgufCommands, ARunWithoutAGraphIsRefusedByName) {
  const ProgramResult result = runOpscope({"run", write(madeLlama(4), "mamba")});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("'mamba' is not implemented"));
}

TEST_F(GgufCommands, AWindowThatLlamaCppIgnoresBoundsTheSequence) {
  MadeFile file = madeLlama(4);
  file.settings["llama.attention.sliding_window"] = countSetting(2);
  EXPECT_EQ(runOpscope({"run", write(file), "--input", "tokens=1,2"}).status, 0);
  EXPECT_EQ(runOpscope({"run", write(file), "--input", "tokens=1,2,3"}).status, 2);
}

TEST_F(GgufCommands, RankingNamesTheQuantizedLayer) {
  MadeFile file = madeLlama(32);
  file.tensors["blk.0.ffn_up.weight"] = madeLlama(32, q8Tensor).tensors["blk.0.ffn_up.weight"];
  const json graphs = report({"diff", write(madeLlama(32)), write(file), "--rank"}, 0);
  EXPECT_EQ(graphs["ranking"][0]["b"], "blk.0.ffn_up");
  const json weights = report({"diff", write(madeLlama(32), "other"), write(file, "other"), "--rank"}, 0);
  EXPECT_EQ(weights["verdict"], "close");
  ASSERT_EQ(weights["ranking"].size(), 1);
  EXPECT_EQ(weights["ranking"][0]["b"], "blk.0.ffn_up.weight");
  EXPECT_EQ(weights["pairs"][0]["rounded_to"], "Q8_0");
}

TEST_F(GgufCommands, AWrongWeightIsNotTakenForQuantization) {
  MadeFile file = madeLlama(32, q8Tensor);
  file.tensors["blk.0.attn_k.weight"] = file.tensors["blk.0.attn_v.weight"];
  const json graphs = report({"diff", write(madeLlama(32)), write(file), "--max-error", "1e-4"}, 1);
  EXPECT_EQ(graphs["first_divergence"]["b"], "blk.0.attn_k");
  file = madeLlama(32, q8Tensor);
  file.tensors["blk.0.attn_k.weight"].data[2] ^= 16;
  const json weights = report({"diff", write(madeLlama(32), "other"), write(file, "other")}, 1);
  EXPECT_EQ(weights["verdict"], "diverges");
  EXPECT_EQ(weights["first_divergence"]["b"], "blk.0.attn_k.weight");
}

}  // namespace
}  // namespace opscope::test
