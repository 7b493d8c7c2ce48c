#include "formats/lowering/layers/activations.h"
#include "formats/lowering/quantized/packed_blocks.h"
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

Value matMulNBits(Builder& b, const NodeView& node) {
  if (node.flag("weight_prepacked"))
    unsupported("weights that are packed for one processor are not implemented");
  if (node.integer("accuracy_level") > 1)
    node.note("it is computed in float32, though accuracy_level allows less");
  const int bits = bitsOf(node);
  const int64_t columns = positiveInteger(node, "N");
  const int64_t depth = positiveInteger(node, "K");
  const int64_t block = positiveInteger(node, "block_size");
  const Dim blocks = ceilDiv(depth, block);
  return computeWide(node.input(0), [&](Value x) {
    Value zeroPoints = node.optionalInput(3);
    if (zeroPoints && !isFloat(zeroPoints.dtype())) {
      zeroPoints = b.narrow(unpackCodes(b.reshape(zeroPoints, {columns, -1}), bits), 1, 0, blocks);
    }
    const Value codes = b.reshape(unpackCodes(node.input(1), bits), {columns, blocks, block});
    const Value rows = dequantizeBlocks(codes, b.cast(node.input(2), x.dtype()),
                                        zeroPoints ? zeroPoints : b.scalarLike(x, 1 << (bits - 1)));
    const Value weights = b.narrow(rows, 1, 0, depth);
    return plusInput(b.matMul(x, weights, false, true), node, 5);
  });
}

Value matMulBnb4(Builder& b, const NodeView& node) {
  const Dims shape = {positiveInteger(node, "N"), positiveInteger(node, "K")};
  const Value codes = b.narrow(unpackCodes(b.reshape(node.input(1), {-1}), 4, true), 0, 0, product(shape));
  const int64_t kind = node.integer("quant_type");
  if (kind != 0 && kind != 1) unsupported("quant_type {} is not implemented", kind);
  const Value levels = b.gather(b.constant(kind == 0 ? float4Levels() : normalFloat4Levels()), codes, 0);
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
    codes = unpackCodes(codes, bits);
    blocks.zeroPoint = blocks.zeroPoint
                           ? b.narrow(unpackCodes(blocks.zeroPoint, bits), -1, 0, blocks.scale.dim(-1))
                           : b.full(DType::UInt8, blocks.scale.shape(), 1 << (bits - 1));
  }
  return dequantize(b, codes, blocks);
}

}  // namespace

void addBlockQuantized(RuleTable& rules) {
  rules.add(contribDomain, "MatMulNBits", matMulNBits);
  rules.add(contribDomain, "MatMulBnb4", matMulBnb4);
  rules.add(contribDomain, "GatherBlockQuantized", gatherBlockQuantized);
}

}  // namespace opscope::onnx
