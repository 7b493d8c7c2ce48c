#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/layers/activations.h"
#include "formats/pt2/rules/rules.h"

// The ops of PT2E quantization. They multiply by the scale's reciprocal where other formats divide.
namespace opscope::pt2 {
namespace {

Value roundedInto(const Operator& op, Value scaled, Value zeroPoint) {
  const Value shifted = op.b.unary(UnaryKind::RoundEven, scaled) + op.b.cast(zeroPoint, scaled.dtype());
  return op.b.clamp(shifted, op.number("quant_min"), op.number("quant_max"));
}

// The scale and the zero point of a whole tensor are numbers, or tensors of one element.
Value oneNumber(const Operator& op, std::string_view argument, DType dtype) {
  return op.b.reshape(op.operand(argument, dtype), {});
}

void ignoreLimits(const Operator& op) {
  op.ignore("quant_min");
  op.ignore("quant_max");
}

Value quantizeTensor(const Operator& op) {
  const Value inverse = op.b.cast(1 / oneNumber(op, "scale", DType::Float64), DType::Float32);
  return op.asResult(
      roundedInto(op, widened(op.self()) * inverse, oneNumber(op, "zero_point", DType::Float32)));
}

Value dequantizeTensor(const Operator& op) {
  ignoreLimits(op);
  const Value centred = widened(op.asResult(op.self()) - oneNumber(op, "zero_point", op.resultType()));
  return op.asResult(centred * oneNumber(op, "scale", centred.dtype()));
}

Value perChannel(const Operator& op, std::string_view argument, DType dtype) {
  return alongAxis(op.operand(argument, dtype), op.self(), op.integer("axis"));
}

DType scaleType(const Operator& op) { return widened(op.tensor("scales")).dtype(); }

Value quantizeChannels(const Operator& op) {
  const DType dtype = scaleType(op);
  return op.asResult(roundedInto(op, op.operand("input", dtype) * (1 / perChannel(op, "scales", dtype)),
                                 perChannel(op, "zero_points", dtype)));
}

Value dequantizeChannels(const Operator& op) {
  ignoreLimits(op);
  const DType dtype = scaleType(op);
  const Value stored = op.operand("input", dtype);
  const Value centred = op.has("zero_points") ? stored - perChannel(op, "zero_points", dtype) : stored;
  return op.asResult(centred * perChannel(op, "scales", dtype));
}

// The scale and zero point that dynamic quantization takes from a tensor's own range.
Values chooseParameters(const Operator& op) {
  Builder& b = op.b;
  const double least = op.number("quant_min");
  const double most = op.number("quant_max");
  const Value x = widened(op.self());
  const Value low = b.binary(BinaryKind::Min, b.reduceAll(ReduceKind::Min, x), 0.0);
  const Value high = b.binary(BinaryKind::Max, b.reduceAll(ReduceKind::Max, x), 0.0);
  const Value scale = b.binary(BinaryKind::Max, (high - low) / (most - least), op.number("eps"));
  const Value zeroPoint = b.clamp(least - b.unary(UnaryKind::RoundEven, low / scale), least, most);
  return {b.reshape(b.cast(scale, DType::Float64), {1}), b.reshape(b.cast(zeroPoint, DType::Int64), {1})};
}

}  // namespace

void addQuantization(const AtenRules& rules) {
  const AtenRules quantized = rules.in("quantized_decomposed");
  quantized.add("quantize_per_tensor", quantizeTensor);
  quantized.add("dequantize_per_tensor", dequantizeTensor);
  quantized.add("quantize_per_channel", quantizeChannels);
  quantized.add("dequantize_per_channel", dequantizeChannels);
  quantized.add("choose_qparams", chooseParameters);
}

}  // namespace opscope::pt2
