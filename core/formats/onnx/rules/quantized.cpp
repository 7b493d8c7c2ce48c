#include "formats/lowering/quantized/quantized.h"

#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/layers/activations.h"
#include "formats/onnx/rules/rules.h"

// Products of integers are summed exactly and scaled once, in float32, as ONNX Runtime does.
namespace opscope::onnx {
namespace {

LinearQuantization quantizationOf(const NodeView& node) {
  return {node.input(1), node.optionalInput(2), node.integer("axis", 1), node.integer("block_size", 0)};
}

Value quantizeLinear(Builder& b, const NodeView& node) {
  const LinearQuantization quantization = quantizationOf(node);
  const DType dtype = elementType(node, "output_dtype",
                                  quantization.zeroPoint ? quantization.zeroPoint.dtype() : DType::UInt8);
  if (node.integer("precision", 0) > 1) unsupported("a precision other than float32 is not implemented");
  if (node.flag("saturate", true) || isInteger(dtype)) return quantize(b, node.input(0), quantization, dtype);
  return b.cast(quantize(b, node.input(0), quantization, DType::Float32), dtype);
}

Value dequantizeLinear(Builder& b, const NodeView& node) {
  LinearQuantization quantization = quantizationOf(node);
  const DType dtype = elementType(node, "output_dtype", quantization.scale.dtype());
  quantization.scale = widened(quantization.scale);
  return b.cast(dequantize(b, node.input(0), quantization), dtype);
}

Value centered(Value stored, Value zeroPoint) {
  Builder& b = stored.builder();
  if (!isInteger(stored.dtype()) || elementSize(stored.dtype()) != 1) {
    unsupported("products of {} are not implemented", dtypeName(stored.dtype()));
  }
  const Value wide = b.cast(stored, DType::Int16);
  return zeroPoint ? wide - b.cast(zeroPoint, DType::Int16) : wide;
}

// A vector of parameters for the left matrix has one for each row.
Value byRow(Value parameter) {
  if (!parameter || parameter.rank() != 1) return parameter;
  return parameter.builder().reshape(parameter, parameter.size().is(1) ? Dims() : Dims{parameter.size(), 1});
}

Value asFloat32(Value x) { return x.builder().cast(x, DType::Float32); }

// Stores `sums * factor / scale` under the scale and the zero point that start at input `first`.
Value requantize(const NodeView& node, int first, Value sums, Value factor) {
  Builder& b = sums.builder();
  const Value zeroPoint = node.input(first + 1);
  const Value steps = asFloat32(sums) * (factor / asFloat32(node.input(first)));
  return quantize(b, steps, {b.scalar(DType::Float32, 1), zeroPoint}, zeroPoint.dtype());
}

Value integerConv(const NodeView& node, Value x, Value zeroPoint, Value weights, Value weightsZeroPoint) {
  if (weightsZeroPoint && !weightsZeroPoint.size().is(1))
    weightsZeroPoint = alongAxis(weightsZeroPoint, weights, 0);
  return convolve(node, centered(x, zeroPoint), centered(weights, weightsZeroPoint));
}

ChannelOrder channelOrder(const NodeView& node) {
  return node.flag("channels_last", false) ? ChannelOrder::Last : ChannelOrder::First;
}

Value linearConv(Builder&, const NodeView& node) {
  const Value x = toChannelsLast(node.input(0), channelOrder(node));
  const Value sums = plusInput(integerConv(node, x, node.input(2), node.input(3), node.input(5)), node, 8);
  return fromChannelsLast(requantize(node, 6, sums, node.input(1) * node.input(4)), channelOrder(node));
}

Value linearMatMul(Builder&, const NodeView& node) {
  const Value sums = integerMatMul(node.input(0), node.input(2), node.input(3), node.input(5));
  return requantize(node, 6, sums, byRow(asFloat32(node.input(1))) * asFloat32(node.input(4)));
}

Value quantizedGemm(Builder& b, const NodeView& node) {
  const auto matrix = [&](int input, std::string_view transposed) {
    return node.flag(transposed) ? b.transpose(node.input(input), {1, 0}) : node.input(input);
  };
  const Value sums = plusInput(
      integerMatMul(matrix(0, "transA"), node.input(2), matrix(3, "transB"), node.input(5)), node, 6);
  const Value factor = scaled(node.input(1), node.number("alpha")) * node.input(4);
  return node.hasInput(7) ? requantize(node, 7, sums, factor) : asFloat32(sums) * factor;
}

Value matMulIntegerToFloat(Builder& b, const NodeView& node) {
  const Value sums =
      integerMatMul(node.input(0), node.optionalInput(4), node.input(1), node.optionalInput(5));
  const Value real = asFloat32(sums) * (asFloat32(node.input(2)) * asFloat32(node.input(3)));
  return b.cast(plusInput(real, node, 6), node.input(2).dtype());
}

Value dynamicQuantizeMatMul(Builder& b, const NodeView& node) {
  const Values left = quantizeDynamically(b, node.input(0));
  const Value sums = integerMatMul(left[0], left[2], node.input(1), node.optionalInput(3));
  return plusInput(asFloat32(sums) * (left[1] * node.input(2)), node, 4);
}

// The QLinear ops below take each tensor with its scale and zero point, and compute on the real numbers.

Value realInput(const NodeView& node, int first) {
  const Value stored = node.input(first);
  return dequantize(stored.builder(), stored,
                    LinearQuantization{node.input(first + 1), node.optionalInput(first + 2)});
}

// In the type of input `like`, under the scale and the zero point that start at input `first`.
Value store(const NodeView& node, int first, Value real, int like = 0) {
  return quantize(real.builder(), real, {node.input(first), node.optionalInput(first + 1)},
                  node.input(like).dtype());
}

Value linearPool(Builder&, const NodeView& node) {
  const Value x = toChannelsLast(realInput(node, 0), channelOrder(node));
  const Value means =
      node.op() == "QLinearAveragePool" ? averagePool(node, x) : globalPool(ReduceKind::Mean, x);
  return fromChannelsLast(store(node, 3, means), channelOrder(node));
}

Value linearConcat(Builder& b, const NodeView& node) {
  Values parts;
  for (int first = 2; first < node.inputCount(); first += 3) parts.push_back(realInput(node, first));
  return store(node, 0, b.concat(parts, node.integer("axis")), 2);
}

void addContribQuantized(RuleTable& rules) {
  rules.add(contribDomain, "QGemm", quantizedGemm);
  rules.add(contribDomain, "MatMulIntegerToFloat", matMulIntegerToFloat);
  rules.add(contribDomain, "DynamicQuantizeMatMul", dynamicQuantizeMatMul);
  rules.add(contribDomain, {"QLinearAveragePool", "QLinearGlobalAveragePool"}, linearPool);
  rules.add(contribDomain, "QLinearConcat", linearConcat);
  rules.add(contribDomain, "QLinearAdd", [](Builder&, const NodeView& node) {
    return store(node, 6, realInput(node, 0) + realInput(node, 3));
  });
  rules.add(contribDomain, "QLinearMul", [](Builder&, const NodeView& node) {
    return store(node, 6, realInput(node, 0) * realInput(node, 3));
  });
  rules.add(contribDomain, "QLinearSigmoid",
            [](Builder&, const NodeView& node) { return store(node, 3, sigmoid(realInput(node, 0))); });
  rules.add(contribDomain, "QLinearLeakyRelu", [](Builder&, const NodeView& node) {
    return store(node, 3, leakyRelu(realInput(node, 0), node.number("alpha")));
  });
  rules.add(contribDomain, "QLinearSoftmax", [](Builder&, const NodeView& node) {
    return store(node, 3, versionedSoftmax(realInput(node, 0), node.integer("axis"), node.integer("opset")));
  });
  rules.add(contribDomain, "QLinearWhere", [](Builder& b, const NodeView& node) {
    return store(node, 7, b.select(node.input(0), realInput(node, 1), realInput(node, 4)), 1);
  });
}

}  // namespace

Values quantizeDynamically(Builder& b, Value x) {
  const Value lowest = b.binary(BinaryKind::Min, b.reduceAll(ReduceKind::Min, x), 0.0);
  const Value range = b.binary(BinaryKind::Max, b.reduceAll(ReduceKind::Max, x), 0.0) - lowest;
  const Value scale = b.select(b.compare(CompareKind::Equal, range, 0.0), b.scalarLike(x, 1), range / 255.0);
  const Value zeroPoint = quantize(b, -lowest, {scale}, DType::UInt8);
  return {quantize(b, x, {scale, zeroPoint}, DType::UInt8), scale, zeroPoint};
}

Value integerMatMul(Value a, Value aZeroPoint, Value weights, Value weightsZeroPoint) {
  return a.builder().matMul(centered(a, byRow(aZeroPoint)), centered(weights, weightsZeroPoint));
}

void addQuantized(RuleTable& rules) {
  for (const char* domain : {"", contribDomain}) {
    rules.add(domain, "QuantizeLinear", quantizeLinear);
    rules.add(domain, "DequantizeLinear", dequantizeLinear);
    rules.add(domain, "QLinearConv", linearConv);
  }
  rules.add("DynamicQuantizeLinear",
            [](Builder& b, const NodeView& node) { return quantizeDynamically(b, node.input(0)); });
  rules.add("QLinearMatMul", linearMatMul);
  rules.add("MatMulInteger", [](Builder&, const NodeView& node) {
    return integerMatMul(node.input(0), node.optionalInput(2), node.input(1), node.optionalInput(3));
  });
  rules.add("ConvInteger", [](Builder&, const NodeView& node) {
    return fromChannelsLast(integerConv(node, toChannelsLast(node.input(0)), node.optionalInput(2),
                                        node.input(1), node.optionalInput(3)));
  });
  addContribQuantized(rules);
}

}  // namespace opscope::onnx
