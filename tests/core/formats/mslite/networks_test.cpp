#include <gmock/gmock.h>

#include "../../analysis/comparing.h"
#include "recorded.h"

// Whole converted networks against the runtime's dumps, and against what they were converted from.
namespace opscope::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

ModelPtr converted(const RecordedCase& recorded) { return readModel(memoryFile("model.ms", recorded.file)); }

Dump dumpOf(const RecordedCase& recorded, const Model& model, const ScratchFolder& folder) {
  for (const auto& [name, bytes] : recorded.dump) folder.write(name, bytes);
  for (const auto& [name, tensor] : recorded.inputs) folder.write(name + ".npy", encodeNpy(tensor));
  return openDumps(folder.path(), model, nullptr).at(0);
}

// Runs each node on the runtime's results of the others.
void checkNodes(const RecordedCase& recorded) {
  const ScratchFolder folder;
  const ModelPtr model = converted(recorded);
  const Dump dump = dumpOf(recorded, *model, folder);
  ASSERT_GT(dump.tensors.size(), 5);
  for (const auto& [ref, data] : dump.tensors) {
    const NodeId producer = valueAt(*model, ref).producer;
    if (producer == noId) continue;
    SCOPED_TRACE(describeNode(model->graphs[0], producer));
    RunOptions options;
    for (const auto& [other, given] : dump.tensors) {
      if (valueAt(*model, other).producer != producer) options.feeds[other] = given.load();
    }
    Session session(model, options);
    const Tensor result = session.run({ref})[0];
    const auto isDoubt = [](const RunNote& note) { return runtimeNoteIn(note.text) == RuntimeNote::Doubt; };
    if (std::ranges::any_of(session.notes(), isDoubt)) continue;
    const bool isQuantized = !valueAt(*model, ref).quantization.empty();
    EXPECT_TRUE(isClose(result, data.load(), isQuantized ? 0 : 1e-3, isQuantized ? 1 : 1e-5));
  }
}

TEST(MsliteNetworks, AgreeWithTheRuntimeNodeByNode) {
  int checked = 0;
  for (const auto& [name, recorded] : recordedCases()) {
    if (recorded.dump.empty()) continue;
    SCOPED_TRACE(name);
    checkNodes(recorded);
    ++checked;
  }
  EXPECT_GE(checked, 10);
}

enum class With : uint8_t { Engine, Dump };

Comparison compareWithSource(const std::string& name, With with) {
  const RecordedCase& recorded = recordedCases().at(name);
  const ScratchFolder folder;
  const ModelPtr source = readModel(memoryFile("source", recorded.source));
  ComparisonRequest request = requestOf(source, converted(recorded), recorded.inputs);
  if (with == With::Dump) request.dumpB = dumpOf(recorded, *request.b, folder);
  return compare(request);
}

void expectFinding(const std::string& name, With with, const std::string& op, const std::string& cause) {
  SCOPED_TRACE(name);
  const Comparison comparison = compareWithSource(name, with);
  EXPECT_EQ(comparison.verdict, Verdict::Diverges);
  const Divergence found = comparison.firstDivergence.value_or(Divergence());
  ASSERT_NE(found.b.node, noId);
  EXPECT_EQ(nodeAt(*converted(recordedCases().at(name)), found.b).op, op);
  EXPECT_THAT(found.causes, Contains(HasSubstr(cause)));
}

TEST(MsliteNetworks, DiffPassesRightConversions) {
  for (const With with : {With::Engine, With::Dump}) {
    EXPECT_EQ(compareWithSource("torch_styletransfer_int8", with).verdict, Verdict::Close);
    EXPECT_LE(compareWithSource("tf_keras_style_transfer", with).verdict, Verdict::Close);
  }
}

TEST(MsliteNetworks, DiffNamesAKernelThatDepartsFromTheFile) {
  for (const With with : {With::Engine, With::Dump})
    expectFinding("tflite_int8_keras_yolo", with, "Activation", "bends at the stored 0");
  expectFinding("tf_floor_div_negative", With::Engine, "FloorDiv", "toward zero");
}

TEST(MsliteNetworks, DiffGivesNoAllClearWhereTheInputsReachADoubt) {
  expectFinding("tf_loop_index", With::Engine, "StridedSlice", "first iteration");
  expectFinding("onnx_round_half", With::Engine, "Round", "rounds a half");
  EXPECT_EQ(compareWithSource("onnx_round_no_half", With::Engine).verdict, Verdict::Same);
  // Two models with the same node are alike on any device.
  const RecordedCase& recorded = recordedCases().at("onnx_round_half");
  EXPECT_EQ(compare(requestOf(converted(recorded), converted(recorded), recorded.inputs)).verdict,
            Verdict::Same);
}

TEST(MsliteNetworks, DumpsWithoutATypeAreInt64OrTensorLists) {
  const RecordedCase& recorded = recordedCases().at("onnx_round_half");
  const ModelPtr model = converted(recorded);
  const std::string node = model->graphs[0].nodes[0].name;
  const ScratchFolder folder;
  const Tensor id = Tensor::fromInts(DType::Int64, {1, 1}, {7});
  folder.write(node + "_input_0_shape_1_1__NHWC.bin", std::string(asText(id.bytes())));
  folder.write(node + "_output_0_shape_4__NHWC.bin", "");
  const Dump dump = openDumps(folder.path(), *model, nullptr).at(0);
  ASSERT_EQ(dump.tensors.size(), 1);
  EXPECT_TRUE(isClose(dump.tensors.begin()->second.load(), id));
  EXPECT_EQ(dump.unmatched.size(), 1);
}

}  // namespace
}  // namespace opscope::test
