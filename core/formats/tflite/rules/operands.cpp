#include "formats/tflite/rules/operands.h"

#include <cfloat>
#include <cmath>

#include "base/text.h"

namespace opscope::tflite {
namespace {

// The kernels take every byte as signed and ignore zero points, though old files call the type uint8.
Value signedWeights(Value stored) {
  return stored.dtype() == DType::UInt8 ? stored.builder().bitcast(stored, DType::Int8) : stored;
}

Quantization symmetricScales(const NodeView& node, int weights) {
  const Quantization& quantization = node.inputInfo(weights).quantization;
  if (quantization.scales.empty()) unsupported("the integer weights have no scale that opscope can read");
  return {.scales = quantization.scales, .axis = quantization.axis};
}

// As float32 [rows, blocks].
Value blockScales(const NodeView& node, Value weights) {
  if (node.flag("block_zero_points"))
    unsupported("weights with a zero point for each block are not supported");
  Builder& b = weights.builder();
  return b.reshape(b.cast(b.constant(node.weight("block_scales")), DType::Float32), {weights.dim(0), -1});
}

Value expandBlocks(const NodeView& node, Value stored, Value scales) {
  const int64_t blockSize = node.integer("block_size");
  if (blockSize <= 0) malformed("the weights have the block size {}", blockSize);
  return dequantize(stored.builder(), stored,
                    LinearQuantization{.scale = scales, .axis = -1, .blockSize = blockSize});
}

}  // namespace

bool isQuantized(const NodeView& node, int input) {
  return !node.inputInfo(input).quantization.empty() && elementSize(node.input(input).dtype()) <= 2;
}

Quantized quantizedInput(const NodeView& node, int input) {
  return {node.input(input), node.inputInfo(input).quantization};
}

Value realInput(const NodeView& node, int input) {
  return isQuantized(node, input) ? quantizedInput(node, input).real() : node.input(input);
}

Dims pairOf(Builder& b, Value sizes) {
  Dims pair = b.dims(sizes);
  if (pair.size() != 2) malformed("it needs two sizes, not {}", toString(pair));
  return pair;
}

DType outputType(const NodeView& node, int output) { return node.outputInfo(output).declared.dtype; }

QuantizedResult resultOf(const NodeView& node) {
  QuantizedResult result{outputType(node), node.outputInfo(0).quantization};
  const std::string activation = node.text("fused_activation_function", "NONE");
  if (activation == "RELU" || activation == "RELU6") {
    result.lowest = 0;
    if (activation == "RELU6") result.highest = 6;
  } else if (activation == "RELU_N1_TO_1") {
    result.lowest = -1;
    result.highest = 1;
  } else if (activation != "NONE") {
    unsupported("TFLite's own kernels disagree on the fused activation {} here", printable(activation));
  }
  // Calibration gives a scale of 0, or next to it, to a tensor in which it saw only zeros.
  std::vector<double>& scales = result.quantization.scales;
  if (scales.size() == 1 && scales[0] >= 0 && scales[0] < FLT_MIN) {
    node.note(
        "its output's scale is 0, so it stands for zeros; the integers that TFLite stores are undefined");
    scales[0] = 1;
    result.lowest = result.highest = 0;
  }
  return result;
}

int64_t outputZeroPoint(const NodeView& node) {
  return QuantizedResult{.quantization = node.outputInfo(0).quantization}.zeroPoint();
}

void noteIfAny(const NodeView& node, Value condition, const std::string& text) {
  Builder& b = condition.builder();
  if (b.running() && b.number(b.reduceAll(ReduceKind::Max, condition)) != 0) node.note(text);
}

Value finish(const NodeView& node, Value real) {
  Builder& b = real.builder();
  const QuantizedResult result = resultOf(node);
  if (isFloat(real.dtype()) && isInteger(result.dtype)) {
    node.note(fmt::format("TFLite has no such kernel for {}; opscope computes it in float32",
                          dtypeName(result.dtype)));
    return storeReal(b, real, result);
  }
  if (result.lowest == 0 && std::isinf(result.highest)) return b.unary(UnaryKind::Relu, real);
  return b.clamp(real, result.lowest, result.highest);
}

bool isDynamicRange(const NodeView& node, int data, int weights) {
  return isFloat(node.input(data).dtype()) && isInteger(node.input(weights).dtype());
}

Value realWeights(const NodeView& node, int weights, Value data) {
  Builder& b = data.builder();
  if (!isFloat(data.dtype()))
    unsupported("its input is {} but has no quantization scale", dtypeName(data.dtype()));
  Value values = node.input(weights);
  if (weights == 1 && node.has("block_size")) {
    values = expandBlocks(node, values, blockScales(node, values));
  } else if (isInteger(values.dtype())) {
    values = dequantize(b, signedWeights(values), symmetricScales(node, weights));
  }
  return b.cast(values, data.dtype());
}

Value realRows(const NodeView& node, Value rows) {
  Builder& b = rows.builder();
  const Value table = node.input(1);
  const auto rowsOf = [&](Value x) { return b.gather(x, rows, 0, 0, false); };
  const Value stored = signedWeights(rowsOf(table));
  if (node.has("block_size")) return expandBlocks(node, stored, rowsOf(blockScales(node, table)));
  const Quantization quantization = symmetricScales(node, 1);
  if (!quantization.perChannel() || quantization.axis != 0) return dequantize(b, stored, quantization);
  const Value scales =
      b.constant(Tensor::fromDoubles(DType::Float32, {std::ssize(quantization.scales)}, quantization.scales));
  return dequantize(b, stored, LinearQuantization{.scale = rowsOf(scales), .axis = 0});
}

Value roundedToBytes(Value x, const Ints& axes, bool asymmetric) {
  Builder& b = x.builder();
  const auto round = [&](Value y) { return b.unary(UnaryKind::RoundAway, y); };
  const auto nonZero = [&](Value y) {
    return b.select(b.compare(CompareKind::Equal, y, 0.0), b.scalarLike(y, 1), y);
  };
  if (!asymmetric) {
    const Value range = nonZero(b.reduce(ReduceKind::Max, b.unary(UnaryKind::Abs, x), axes, true));
    return round(x * (127.0 / range)) * (range / 127);
  }
  const auto extreme = [&](ReduceKind kind) { return b.cast(b.reduce(kind, x, axes, true), DType::Float64); };
  const Value lowest = b.binary(BinaryKind::Min, extreme(ReduceKind::Min), 0.0);
  const Value highest = b.binary(BinaryKind::Max, extreme(ReduceKind::Max), 0.0);
  const Value exactScale = nonZero(highest - lowest) / 255;
  const Value zeroPoint = b.cast(round(-128.0 - lowest / exactScale), x.dtype());
  const Value scale = b.cast(exactScale, x.dtype());
  return (b.clamp(round(zeroPoint + x * (1.0 / scale)), -128, 127) - zeroPoint) * scale;
}

}  // namespace opscope::tflite
