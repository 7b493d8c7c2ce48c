#include "formats/mslite/rules/operands.h"

#include "base/text.h"
#include "formats/lowering/layers/activations.h"
#include "formats/mslite/numbering.h"
#include "formats/mslite/rules/kernels.h"
#include "formats/mslite/rules/loop_memory.h"

namespace opscope::mslite {
namespace {

std::string fusedActivation(const NodeView& node) {
  if (node.node().fusedActivation.empty() || ignoresActivation(node)) return "NO_ACTIVATION";
  return node.text(spelled(node, "activation_type", "activationType"));
}

Value storeResult(Builder& b, const NodeView& node, int index, Value result) {
  const ValueInfo& info = node.outputInfo(index);
  const DType stored = info.declared.dtype;
  const bool quantized = !info.quantization.empty();
  if (quantized && result.dtype() == stored) return result;
  result = plainActivation(result, fusedActivation(node));
  if (!isFloat(result.dtype())) return result;
  if (quantized) return quantize(b, result, info.quantization, stored);
  return stored == DType::Float16 ? b.cast(result, stored) : result;
}

}  // namespace

Rule onReals(const Rule& rule) {
  return [rule](Builder& b, const NodeView& node) {
    Values results = rule(b, node);
    results.resize(std::min<size_t>(results.size(), node.outputCount()));
    for (int i = 0; i < std::ssize(results); ++i) results[i] = storeResult(b, node, i, results[i]);
    node.ignore(
        {spelled(node, "activation_type", "activationType")});  // Applied, unless the runtime does not.
    if (!b.running() || inOldSet(node) || results.empty()) return results;
    results[0] = asTheRuntimeComputes(b, node, results[0]);
    LoopMemory::check(node, results);
    return results;
  };
}

bool inOldSet(const NodeView& node) { return node.version() == oldOperatorSet; }

std::string_view spelled(const NodeView& node, std::string_view newName, std::string_view oldName) {
  return inOldSet(node) ? oldName : newName;
}

DType dtypeNamed(int64_t number) {
  const DType dtype = dtypeFromNumber(number);
  if (!isReal(dtype)) unsupported("opscope cannot compute with type number {}", number);
  return dtype;
}

Ints tableAttribute(const NodeView& node, const std::string& name) {
  if (inOldSet(node)) return node.ints(name);
  Ints values;
  for (const Attribute& attribute : node.node().attributes) {
    if (!attribute.name.starts_with(name + ".")) continue;
    const auto* row = std::get_if<Ints>(&node.attribute(attribute.name));
    if (row == nullptr) malformed("attribute {} is damaged", inQuotes(name));
    values.insert(values.end(), row->begin(), row->end());
  }
  return values;
}

ResizeCoordinates resizeCoordinates(const NodeView& node) {
  const std::string mode = node.text(spelled(node, "coordinate_transform_mode", "coordinateTransformMode"));
  if (node.flag("alignCorners", false) || mode == "ALIGN_CORNERS") return ResizeCoordinates::AlignCorners;
  if (mode == "ASYMMETRIC" || mode == "COMMON") return ResizeCoordinates::Asymmetric;
  if (mode == "HALF_PIXEL") return ResizeCoordinates::HalfPixel;
  unsupported("its coordinate mode {} is not known", inQuotes(mode));
}

Value real(const NodeView& node, int index) {
  const Value x = node.input(index);
  const Quantization& quantization = node.inputInfo(index).quantization;
  return quantization.empty() || isFloat(x.dtype()) ? widened(x) : dequantize(x.builder(), x, quantization);
}

Value optionalReal(const NodeView& node, int index) {
  return node.hasInput(index) && !node.input(index).size().is(0) ? real(node, index) : Value();
}

Values reals(const NodeView& node) {
  Values values = {real(node, 0)};
  for (int i = 1; i < node.inputCount(); ++i) values.push_back(real(node, i));
  return values;
}

Dims dimsInput(const NodeView& node, int index) {
  const Value x = node.input(index);
  return x.builder().dims(x.builder().reshape(x, {x.size()}));
}

Dims dimsOperand(const NodeView& node, int index, std::string_view attribute) {
  node.ignore({attribute});  // An input wins.
  return node.hasInput(index) ? dimsInput(node, index) : toDims(node.ints(attribute, {}));
}

Value plainActivation(Value x, const std::string& kind) {
  Builder& b = x.builder();
  if (kind == "NO_ACTIVATION" || kind == "LINEAR") return x;
  if (kind == "RELU") return relu(x);
  if (kind == "RELU6") return relu6(x);
  if (kind == "SIGMOID") return sigmoid(x);
  if (kind == "TANH") return b.unary(UnaryKind::Tanh, x);
  if (kind == "ABS") return b.unary(UnaryKind::Abs, x);
  if (kind == "SIGN") return b.unary(UnaryKind::Sign, x);
  if (kind == "SOFTPLUS") return b.unary(UnaryKind::Softplus, x);
  if (kind == "SOFTSIGN") return softsign(x);
  if (kind == "SELU") return selu(x);
  if (kind == "HSWISH") return hardSwish(x);
  if (kind == "HSIGMOID") return hardSigmoid(x);
  if (kind == "SWISH") return swish(x);
  if (kind == "FAST_GELU") return swish(x, 1.702);
  unsupported("opscope does not know what the activation {} computes here", inQuotes(kind));
}

bool isLinearInt8(const ValueInfo& info) {
  return info.declared.dtype == DType::Int8 && !info.quantization.scales.empty() &&
         info.quantization.offsets.empty();
}

std::optional<QuantizedResult> fixedPointResult(const NodeView& node) {
  const ValueInfo& output = node.outputInfo(0);
  const bool inputsFit =
      isLinearInt8(node.inputInfo(0)) && (!node.hasInput(1) || isLinearInt8(node.inputInfo(1)));
  if (!inputsFit || !isLinearInt8(output) || node.inputInfo(0).quantization.perChannel()) return std::nullopt;
  QuantizedResult result{DType::Int8, output.quantization};
  const std::string activation = fusedActivation(node);
  if (activation == "NO_ACTIVATION") return result;
  if (activation != "RELU" && activation != "RELU6") return std::nullopt;
  result.lowest = 0;
  if (activation == "RELU6") result.highest = 6;
  return result;
}

Quantized quantizedInput(const NodeView& node, int index) {
  return {node.input(index), node.inputInfo(index).quantization};
}

}  // namespace opscope::mslite
