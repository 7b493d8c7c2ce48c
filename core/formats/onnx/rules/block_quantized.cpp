#include "formats/lowering/layers/activations.h"
#include "formats/lowering/quantized/quantized.h"
#include "formats/onnx/rules/rules.h"

// ONNX Runtime's ops on weights of a few bits, with a scale for each block.
namespace opscope::onnx {
namespace {

int bitsOf(const NodeView& node) {
  const int64_t bits = node.integer("bits");
  if (bits != 2 && bits != 4 && bits != 8) unsupported("weights of {} bits are not implemented", bits);
  return static_cast<int>(bits);
}

// Widens the last axis to one code for each element, the lowest bits of a byte first.
Value unpackCodes(Builder& b, Value bytes, int bits, bool highFirst = false) {
  if (bytes.dtype() != DType::UInt8)
    malformed("packed weights must be uint8, not {}", dtypeName(bytes.dtype()));
  const int perByte = 8 / bits;
  Dims shape = bytes.shape();
  shape[bytes.axis(-1)] = bytes.dim(-1) * perByte;
  Values codes;
  for (int i = 0; i < perByte; ++i) {
    const Value shifted = b.binary(BinaryKind::ShiftRight, bytes, bits * (highFirst ? perByte - 1 - i : i));
    codes.push_back(b.binary(BinaryKind::And, shifted, (1 << bits) - 1));
  }
  return b.reshape(b.stack(codes, -1), shape);
}

Value matMulNBits(Builder& b, const NodeView& node) {
  refuseInputs(node, {4});
  refuseFlags(node, {"weight_prepacked"});
  if (node.integer("accuracy_level") > 1)
    node.note("it is computed in float32, though accuracy_level allows less");
  const int bits = bitsOf(node);
  const int64_t columns = positiveInteger(node, "N");
  const int64_t depth = positiveInteger(node, "K");
  const int64_t block = positiveInteger(node, "block_size");
  const Dim blocks = ceilDiv(depth, block);
  return computeWide(node.input(0), [&](Value x) {
    const auto perBlock = [&](Value parameter) {
      return b.cast(b.reshape(parameter, {columns, blocks, 1}), x.dtype());
    };
    Value zeroPoints = node.optionalInput(3);
    if (zeroPoints && !isFloat(zeroPoints.dtype())) {
      zeroPoints = b.narrow(unpackCodes(b, b.reshape(zeroPoints, {columns, -1}), bits), 1, 0, blocks);
    }
    const Value codes =
        b.cast(b.reshape(unpackCodes(b, node.input(1), bits), {columns, blocks, block}), x.dtype());
    const Value steps = codes - (zeroPoints ? perBlock(zeroPoints) : b.scalarLike(x, 1 << (bits - 1)));
    const Value weights = b.narrow(b.reshape(steps * perBlock(node.input(2)), {columns, -1}), 1, 0, depth);
    return plusInput(b.matMul(x, weights, false, true), node, 5);
  });
}

// bitsandbytes' two sets of 16 levels: a 4-bit float, and quantiles of the normal distribution.
Tensor levelsOf(int64_t kind) {
  if (kind == 0) {
    return Tensor::fromDoubles(DType::Float32, {16},
                               {0, 1.0 / 192, 2.0 / 3, 1, 1.0 / 3, 0.5, 1.0 / 6, 0.25, -0.0, -1.0 / 192,
                                -2.0 / 3, -1, -1.0 / 3, -0.5, -1.0 / 6, -0.25});
  }
  if (kind != 1) unsupported("quant_type {} is not implemented", kind);
  return Tensor::fromDoubles(
      DType::Float32, {16},
      {-1, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.091050036, 0, 0.0795803,
       0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1});
}

Value matMulBnb4(Builder& b, const NodeView& node) {
  const Dims shape = {positiveInteger(node, "N"), positiveInteger(node, "K")};
  const Value codes = b.narrow(unpackCodes(b, b.reshape(node.input(1), {-1}), 4, true), 0, 0, product(shape));
  const Value levels = b.gather(b.constant(levelsOf(node.integer("quant_type"))), codes, 0);
  const LinearQuantization blocks{widened(node.input(2)), {}, 0, positiveInteger(node, "block_size")};
  const Value weights = b.reshape(dequantize(b, levels, blocks), shape);
  return computeWide(node.input(0),
                     [&](Value x) { return b.matMul(x, weights, false, node.flag("transB")); });
}

// Gathers first, so that only the rows that are asked for are dequantized.
Value gatherBlockQuantized(Builder& b, const NodeView& node) {
  const Value data = node.input(0);
  const int axis = data.axis(node.integer("gather_axis"));
  const int blockAxis = data.axis(node.integer("quantize_axis"));
  if (blockAxis <= axis) unsupported("blocks along or before the gathered axis are not implemented");
  const auto gathered = [&](int input) { return b.gather(node.input(input), node.input(1), axis); };
  Value codes = gathered(0);
  LinearQuantization blocks{gathered(2), node.hasInput(3) ? gathered(3) : Value(), blockAxis - data.rank(),
                            positiveInteger(node, "block_size")};
  if (data.dtype() == DType::UInt8) {
    const int bits = bitsOf(node);
    codes = unpackCodes(b, codes, bits);
    blocks.zeroPoint = blocks.zeroPoint
                           ? b.narrow(unpackCodes(b, blocks.zeroPoint, bits), -1, 0, blocks.scale.dim(-1))
                           : b.full(DType::UInt8, blocks.scale.shape(), 1 << (bits - 1));
  }
  return dequantize(b, codes, blocks);
}

}  // namespace

void addBlockQuantized(const Rules& rules) {
  rules.contrib().add("MatMulNBits", matMulNBits);
  rules.contrib().add("MatMulBnb4", matMulBnb4);
  rules.contrib().add("GatherBlockQuantized", gatherBlockQuantized);
}

}  // namespace opscope::onnx
