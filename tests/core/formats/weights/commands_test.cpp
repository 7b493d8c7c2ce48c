#include <gmock/gmock.h>

#include <cmath>

#include "core/formats/weights/made_files.h"
#include "support/onnx_graph.h"
#include "tensor/convert.h"

namespace opscope::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

Tensor wave(double phase, const Ints& shape = {16, 16}) {
  std::vector<double> values(product(shape));
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<double>(i) + phase);
  return floats(shape, values);
}

Tensor withFirst(const Tensor& tensor, double first) {
  std::vector<double> values = tensor.toDoubles();
  values[0] = first;
  return floats(tensor.shape(), values);
}

class WeightCommands : public testing::Test {
 protected:
  std::string write(const TensorsByName& tensors) {
    return folder.write(std::to_string(++files_) + ".safetensors", safetensorsOf(tensors));
  }

  // The source, with these tensors added or replaced.
  std::string with(TensorsByName changes) {
    changes.insert(source.begin(), source.end());
    return write(changes);
  }

  std::string cutShort(const std::string& path) {
    const std::string whole = readFile(path);
    return folder.write("cut.safetensors", whole.substr(0, whole.size() - 1));
  }

  json diff(const std::string& b, int status) {
    const ProgramResult result = runOpscope({"diff", with({}), b, "--json"});
    EXPECT_EQ(result.status, status) << result.out << result.err;
    json report = json::parse(result.out);
    EXPECT_EQ(report["first_divergence"].is_null(), status == 0);
    return report;
  }

  ScratchFolder folder;
  const TensorsByName source = {{"fc.bias", wave(1, {16})},
                                {"fc.weight", wave(2)},
                                {"norm.count", Tensor::of<int64_t>({}, {int64_t{1} << 60})},
                                {"norm.weight", floats({2}, {1, 1})}};

 private:
  int files_ = 0;
};

TEST_F(WeightCommands, InfoListsTheTensorsAndOnRequestTheirStatistics) {
  const std::string path = write({{"a.x", floats({4}, {0, 2, 4, NAN})}, {"a.y", floats({1}, {1})}});
  EXPECT_THAT(runOpscope({"info", path}).out, AllOf(HasSubstr("2, and no graph"), HasSubstr("float32[4]")));
  const json info = json::parse(runOpscope({"info", path, "--statistics", "--json"}).out);
  EXPECT_EQ(info["parameters"], 5);
  const json& first = info["tensors"][0];
  EXPECT_EQ(json::array({first["name"], first["max"], first["mean"], first["nan"], first["zeros"]}),
            json::array({"a.x", 4, 2, 1, 1}));
  EXPECT_EQ(runOpscope({"info", cutShort(path), "--statistics"}).status, 2);
}

TEST_F(WeightCommands, ThoseThatNeedAGraphSaySo) {
  const std::string path = with({});
  for (const std::vector<std::string>& command : std::vector<std::vector<std::string>>{
           {"run", path},
           {"plan", path},
           {"profile", path},
           {"extract", path, "--to", "fc.bias", "-o", folder.path("part.onnx")},
           {"diff", path, path, "--structure"},
           {"nan", path, "--input", "x=1"}}) {
    const ProgramResult result = runOpscope(command);
    EXPECT_EQ(result.status, 2) << command[0];
    EXPECT_THAT(result.err, AllOf(HasSubstr("weights without"), HasSubstr("graph"))) << command[0];
  }
  EXPECT_THAT(runOpscope({"run", path, "--node", "norm.weight"}).out, HasSubstr("[1, 1]"));
}

TEST_F(WeightCommands, ExportDrawsTheTree) {
  ASSERT_EQ(runOpscope({"export", with({}), "-o", folder.path("tree.svg")}).status, 0);
  EXPECT_THAT(readFile(folder.path("tree.svg")), AllOf(HasSubstr(">norm<"), HasSubstr("float32[16, 16]")));
}

TEST_F(WeightCommands, NanNamesEachTensorThatHoldsOrWouldHoldOne) {
  EXPECT_EQ(runOpscope({"nan", with({})}).status, 0);
  const std::string path = with({{"fc.weight", withFirst(wave(2), NAN)}, {"z", floats({2}, {1, 1e5})}});
  const ProgramResult stored = runOpscope({"nan", path});
  EXPECT_EQ(stored.status, 1);
  EXPECT_THAT(stored.out, AllOf(HasSubstr("1 of 5"), HasSubstr("'fc.weight' holds 1 NaN")));
  EXPECT_THAT(runOpscope({"nan", path, "--fp16"}).out, HasSubstr("'z' holds 1 Inf"));
  EXPECT_EQ(runOpscope({"nan", path, "--bf16", "--node", "z"}).status, 0);
}

TEST_F(WeightCommands, NanForgivesOnlyWhatLooksLikeAMask) {
  EXPECT_EQ(runOpscope({"nan", with({{"mask", floats({2, 2}, {0, -HUGE_VAL, 0, 0})}})}).status, 0);
  const Tensor zeros = floats({4, 4}, std::vector<double>(16));
  EXPECT_EQ(runOpscope({"nan", with({{"adapter", withFirst(zeros, -HUGE_VAL)}})}).status, 1);
}

TEST_F(WeightCommands, WhatCannotBeReadIsNeverAnAllClear) {
  const std::string whole = with({}), cut = cutShort(whole), empty = write({});
  const std::string lost = write({{"w", floats({2}, {NAN, NAN})}});
  for (const std::vector<std::string>& command :
       std::vector<std::vector<std::string>>{{"nan", cut},
                                             {"nan", empty},
                                             {"diff", whole, cut},
                                             {"diff", cut, cut},
                                             {"diff", empty, empty},
                                             {"diff", lost, lost},
                                             {"diff", whole, lost}}) {
    EXPECT_EQ(runOpscope(command).status, 2) << testing::PrintToString(command);
  }
}

TEST_F(WeightCommands, DiffTellsRoundingFromChange) {
  EXPECT_EQ(diff(with({}), 0)["verdict"], "same");
  const Tensor half = convert(wave(2), DType::BFloat16);
  EXPECT_EQ(diff(with({{"fc.weight", half}}), 0)["verdict"], "close");
  EXPECT_EQ(diff(with({{"fc.weight", convert(half, DType::Float32)}}), 0)["pairs"][0]["rounded_to"],
            "bfloat16");
  // Each of these is far inside the bound on an output of its type.
  const double first = wave(2).at(0);
  for (const Tensor& changed :
       {withFirst(wave(2), first + 1e-5), convert(withFirst(wave(2), first + 0.01), DType::BFloat16)}) {
    const json report = diff(with({{"fc.weight", changed}}), 1);
    EXPECT_EQ(report["verdict"], "diverges");
    EXPECT_EQ(report["first_divergence"]["a"], "fc.weight");
  }
  const std::string tuned = with({{"fc.weight", withFirst(wave(2), first + 1e-5)}});
  EXPECT_EQ(runOpscope({"diff", with({}), tuned, "--max-error", "0.001"}).status, 0);
}

TEST_F(WeightCommands, DiffDoesNotTakeANormThatBeganToTrainForRounding) {
  EXPECT_EQ(diff(with({{"norm.weight", floats({2}, {1.0001, 0.9999})}}), 1)["verdict"], "diverges");
}

TEST_F(WeightCommands, DiffCallsRoundingThatLosesATensorDegraded) {
  const Tensor tiny = floats({2}, {1e-9, 2e-9});
  const ProgramResult result =
      runOpscope({"diff", write({{"v", tiny}}), write({{"v", convert(tiny, DType::Float16)}})});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, AllOf(HasSubstr("Degraded"), HasSubstr("become zero")));
}

TEST_F(WeightCommands, DiffSaysWhatIsMissingExtraReshapedOrRetyped) {
  TensorsByName fewer = source;
  fewer.erase("fc.bias");
  EXPECT_EQ(diff(write(fewer), 1)["unpaired_a"], json::array({"fc.bias"}));
  EXPECT_EQ(diff(with({{"extra", wave(0)}}), 1)["unpaired_b"], json::array({"extra"}));
  EXPECT_EQ(diff(with({{"fc.weight", wave(2, {256})}}), 1)["pairs"][0]["change"], "reshaped");
  const Tensor next = Tensor::of<int64_t>({}, {(int64_t{1} << 60) + 1});
  EXPECT_EQ(diff(with({{"norm.count", next}}), 1)["first_divergence"]["b"], "norm.count");
  EXPECT_EQ(diff(with({{"fc.bias", withFirst(wave(1, {16}), NAN)}}), 1)["first_divergence"]["reason"],
            "has NaN in B");
  const std::string wide = with({{"fc.bias", convert(wave(1, {16}), DType::Float64)}});
  EXPECT_EQ(diff(wide, 0)["pairs"][0]["change"], "retyped");
  EXPECT_THAT(runOpscope({"diff", with({}), wide}).out, HasSubstr("float32 became float64"));
}

TEST_F(WeightCommands, DiffPairsThroughAPrefixButNotAcrossLayers) {
  TensorsByName wrapped;
  for (const auto& [name, tensor] : source) wrapped["module." + name] = tensor;
  EXPECT_EQ(diff(write(wrapped), 0)["notes"][0], "names are paired without 'module.' in B");
  wrapped["fc.bias"] = wrapped.extract("module.fc.bias").mapped();
  EXPECT_EQ(diff(write(wrapped), 0)["pairs"].size(), source.size());
  EXPECT_EQ(runOpscope({"diff", write({{"h.0.w", wave(0)}}), write({{"h.1.w", wave(0)}})}).status, 2);
}

TEST_F(WeightCommands, DiffTakesPartOfACheckpoint) {
  const std::string checkpoint = testFile("core/formats/weights/recorded/checkpoint.pt");
  const std::string module = testFile("core/formats/weights/recorded/module.pt");
  const ProgramResult whole = runOpscope({"diff", checkpoint, module});
  EXPECT_EQ(whole.status, 1);
  EXPECT_THAT(whole.out, AllOf(HasSubstr("Only in A"), HasSubstr("optimizer.state.0.exp_avg")));
  EXPECT_EQ(runOpscope({"diff", checkpoint, module, "--node", "model"}).status, 0);
}

TEST_F(WeightCommands, DiffComparesWeightsWithThoseOfAGraph) {
  OnnxGraph graph;
  graph.constant("fc.bias", {2}, {1, 2});
  graph.output(graph.node("y", "Add", {graph.input("x", {2}), "fc.bias"}));
  const std::string onnx = folder.write("net.onnx", graph.bytes());
  EXPECT_EQ(runOpscope({"diff", write({{"fc.bias", floats({2}, {1, 2})}}), onnx}).status, 0);
  EXPECT_EQ(runOpscope({"diff", onnx, write({{"fc.bias", floats({2}, {1, 3})}})}).status, 1);
  EXPECT_EQ(runOpscope({"diff", write({{"fc.bias", floats({2}, {1, 2})}, {"folded", wave(0)}}), onnx}).status,
            2);
}

}  // namespace
}  // namespace opscope::test
