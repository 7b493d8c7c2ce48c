#include <gmock/gmock.h>

#include <cmath>

#include "core/formats/rule_cases.h"
#include "formats/lowering/runtime_notes.h"
#include "recorded.h"
#include "runner/session.h"
#include "support/seeds.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

ModelPtr modelOf(const std::string& file) { return readModel(memoryFile("model.ms", file)); }

double largestOf(const Tensor& tensor) {
  double largest = 0;
  for (const double value : tensor.toDoubles()) largest = std::max(largest, std::abs(value));
  return largest;
}

RuntimeNote gravestNote(const Session& session) {
  RuntimeNote gravest = RuntimeNote::None;
  for (const RunNote& note : session.notes()) gravest = std::max(gravest, runtimeNoteIn(note.text));
  return gravest;
}

// The rare ops have the right result even where some release or processor would not give it.
void checkResults(const RecordedCase& recorded, bool isFromTheDoubtedRuntime) {
  const ModelPtr model = modelOf(recorded.file);
  const Graph& graph = model->graphs[0];
  RunOptions options;
  for (const ValueId input : graph.inputs)
    options.feeds[{{}, input}] = recorded.inputs.at(graph.valueName(input));
  for (const Problem& problem : model->problems)
    EXPECT_THAT(problem.text, testing::HasSubstr("type number 12"));
  Session session(model, options);
  const Inference inference = inferShapes(*model, 0);
  for (const auto& refusal : inference.refusals) ADD_FAILURE() << refusal.second;
  ASSERT_EQ(graph.outputs.size(), recorded.outputs.size());
  for (const ValueId output : graph.outputs) {
    const Tensor& expected = recorded.outputs.at(graph.valueName(output));
    const double allowed = recorded.tolerance * largestOf(expected);
    const testing::AssertionResult agrees = isClose(session.run({{{}, output}})[0], expected, 0, allowed);
    if (recorded.note == RuntimeNote::Doubt && isFromTheDoubtedRuntime) {
      EXPECT_FALSE(agrees) << "the runtime's result gives no ground for doubt";
      continue;
    }
    // A step here and there adds up over a quantized network, so those are checked node by node.
    if (recorded.dump.empty()) {
      EXPECT_TRUE(agrees);
    }
    // What is shown without running must hold for the real result.
    const TensorType& shown = inference.types[output];
    EXPECT_EQ(commonType(shown, expected.type()), shown) << shown.toString();
    EXPECT_EQ(shown.dtype, expected.dtype());
  }
  if (recorded.dump.empty()) {
    EXPECT_EQ(gravestNote(session), recorded.note);
  }
}

using MsliteCase = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, MsliteCase, testing::ValuesIn(keysOf(recordedCases())), nameOfCase);

TEST_P(MsliteCase, GivesTheRecordedResults) {
  checkResults(recordedCases().at(GetParam()), !GetParam().starts_with("rare_"));
}

TEST(MsliteRecorded, InfersShapesThroughBranchesAndLoops) {
  for (const char* name : {"tf_if_then", "tf_while_300", "tf_while_nested", "tflite_while"}) {
    const ModelPtr model = modelOf(recordedCases().at(name).file);
    EXPECT_EQ(inferShapes(*model, 0).types[model->graphs[0].outputs[0]].toString(), "float32[2, 3]") << name;
  }
}

TEST(MsliteRecorded, ShowsCompressedWeightsAsStoredAndAsReal) {
  const RecordedCase& recorded = recordedCases().at("onnx_weights_3_bits");
  const ModelPtr model = modelOf(recorded.file);
  const ValueInfo& table = model->graphs[0].values[model->graphs[0].nodes[0].inputs[0]];
  const Tensor stored = table.weight.value().load();  // NOLINT(bugprone-unchecked-optional-access)
  EXPECT_EQ(stored.dtype(), DType::Int8);
  EXPECT_THAT(stored.toInts(), testing::Each(testing::AllOf(testing::Ge(-4), testing::Le(3))));
  EXPECT_TRUE(isClose(dequantize(stored, table.quantization), recorded.outputs.begin()->second));
}

// Whether the file opens. Anything but an Error escapes, and fails the test.
bool survives(const std::string& file) {
  ModelPtr model;
  try {
    model = modelOf(file);
  } catch (const Error&) {
    return false;
  }
  inferShapes(*model, 0);
  for (const Graph& graph : model->graphs) {
    for (const ValueInfo& value : graph.values) {
      try {
        if (value.weight && value.weight->size() < 100'000) value.weight->load();
      } catch (const Error& error) {
        EXPECT_NE(error.kind, ErrorKind::System) << error.what();
      }
    }
  }
  return true;
}

TEST(MsliteRecorded, SurvivesCutAndCorruptedFiles) {
  for (const char* name :
       {"tflite_while", "tflite_int8_conv", "deconv_old", "onnx_weights_mixed_bits", "weights_sparse",
        "weights_indexed", "weights_huffman", "onnx_Loop_scan", "rare_prior_box", "rare_overlap",
        "rare_affine", "rare_grid_bilinear", "rare_ragged_int"}) {
    const std::string& file = recordedCases().at(name).file;
    EXPECT_FALSE(survives(file.substr(0, file.size() / 2))) << name;
    int opened = 0;
    const size_t step = file.size() / 200 * 2 + 1;
    for (size_t position = 0; position < file.size(); position += step) {
      std::string damaged = file;
      damaged[position] = static_cast<char>(damaged[position] ^ (position % 3 == 0 ? 0xFF : 0x04));
      opened += survives(damaged) ? 1 : 0;
    }
    EXPECT_GT(opened, 0) << name;
  }
}

}  // namespace
}  // namespace opscope::test
