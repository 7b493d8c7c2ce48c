#include "formats/mslite/rules/kernels.h"

namespace opscope::mslite {
namespace {

bool keepsItsParameters(const NodeView& node) {
  const Quantization &from = node.inputInfo(0).quantization, &to = node.outputInfo(0).quantization;
  return from.scales == to.scales && from.zeroPoints == to.zeroPoints;
}

void noteIgnoredActivation(const NodeView& node, Value result) {
  const std::string how = "it ignores this fused activation", kind = node.text("activation_type");
  if (isFloat(result.dtype()) && (kind == "RELU" || kind == "RELU6")) {
    departure(node, plainActivation(result, kind), result, how);
  } else {
    noteDeparture(node, how);
  }
}

// The converter stores equal biases once, so a float node can end up with the one that it quantized for
// another.
void noteQuantizedBias(const NodeView& node) {
  if (!node.hasInput(0) || !isFloat(node.inputInfo(0).declared.dtype)) return;
  for (int i = 1; i < node.inputCount(); ++i) {
    const ValueInfo& info = node.inputInfo(i);
    if (info.declared.dtype == DType::Int32 && info.quantization.perChannel())
      noteDoubt(node, fmt::format("its float kernel reads the bytes of the quantized input {} as floats", i));
  }
}

void noteChannelAxis(const NodeView& node) {
  const std::string cause = "the file has no version text, so it ";
  const std::string outcome = node.text("channel_axis", "");
  if (outcome == "misread") noteDeparture(node, cause + "applies the weights' scales along the wrong axis");
  if (outcome == "not found") noteDoubt(node, cause + "finds no axis for the weights' scales");
}

}  // namespace

Value asTheRuntimeComputes(Builder& b, const NodeView& node, Value byFile) {
  if (ignoresActivation(node)) noteIgnoredActivation(node, byFile);
  noteQuantizedBias(node);
  noteChannelAxis(node);
  const Kernels& kernels = runsInInt8(node) ? int8Kernels() : plainKernels();
  const auto kernel = kernels.find(node.op());
  if (kernel == kernels.end() || (!runsInInt8(node) && !node.outputInfo(0).quantization.empty()))
    return byFile;
  return byFile.size().is(0) ? byFile : kernel->second(b, node, byFile);
}

bool ignoresActivation(const NodeView& node) {
  if (inOldSet(node) || node.node().fusedActivation.empty()) return false;
  const std::string& op = node.op();
  if (op == "SubFusion" || op == "DivFusion") return true;
  const bool isPool = op == "MaxPoolFusion" || op == "AvgPoolFusion";
  if (runsInInt8(node) && (isPool || op == "MulFusion" || op == "L2NormalizeFusion")) return true;
  const std::string kind = node.text("activation_type");
  return (isPool || op == "FullConnection" || op == "L2NormalizeFusion") && kind != "RELU" && kind != "RELU6";
}

Value copiedInput(const NodeView& node) {
  if (!runsInInt8(node)) return real(node, 0);
  if (!keepsItsParameters(node))
    noteDeparture(node, "it copies int8 as it is, though the result's scale differs");
  return node.input(0);
}

bool runsInInt8(const NodeView& node) {
  const auto fits = [](const ValueInfo& info) {
    return isLinearInt8(info) && !info.quantization.perChannel();
  };
  return !inOldSet(node) && node.hasInput(0) && node.outputCount() > 0 && fits(node.inputInfo(0)) &&
         fits(node.outputInfo(0));
}

void noteDoubtWhereItWraps(const NodeView& node, Value realResult) {
  if (keepsItsParameters(node)) return;
  Builder& b = realResult.builder();
  const Value steps = quantize(b, realResult, node.outputInfo(0).quantization, DType::Int32);
  noteDoubtWhere(node, b.compare(CompareKind::NotEqual, steps, b.clamp(steps, -128, 127)),
                 "a result beyond the range of int8 can wrap around instead of being clipped");
}

}  // namespace opscope::mslite
