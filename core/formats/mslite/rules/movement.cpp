#include <algorithm>
#include <bit>
#include <utility>

#include "base/text.h"
#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/space_depth.h"
#include "formats/lowering/arrays/strided_slice.h"
#include "formats/mslite/rules/kernels.h"
#include "formats/mslite/rules/rules.h"

// Ops that only move elements. On int8 most go through real numbers too: that changes nothing where the
// parameters agree, and requantizes where they do not.
namespace opscope::mslite {
namespace {

void requireSameLength(size_t length, size_t expected, std::string_view what) {
  if (length != expected) malformed("its {} has {} entries, not {}", what, length, expected);
}

Margins marginsFrom(const Dims& pairs, size_t axes) {
  requireSameLength(pairs.size(), 2 * axes, "list of margins");
  Margins margins;
  for (size_t i = 0; i < axes; ++i) {
    margins.before.push_back(pairs[2 * i]);
    margins.after.push_back(pairs[2 * i + 1]);
  }
  return margins;
}

Dims tableOperand(const NodeView& node, int index, const std::string& attribute) {
  if (!node.hasInput(index)) return toDims(tableAttribute(node, attribute));
  for (const Attribute& row : node.node().attributes) {
    if (row.name.starts_with(attribute)) node.ignore({row.name});
  }
  return dimsInput(node, index);
}

// `all` with the entries for `axes` replaced. Without axes, the first ones are.
Dims placedOnAxes(Dims all, const Dims& entries, Ints axes) {
  if (axes.empty()) axes = axisRange(0, std::ssize(entries));
  requireSameLength(entries.size(), axes.size(), "list for its axes");
  for (size_t i = 0; i < axes.size(); ++i) all[normalizeAxis(axes[i], std::ssize(all))] = entries[i];
  return all;
}

Value lowerReshape(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  Dims shape = dimsOperand(node, 1, "shape");
  for (int64_t i = 0; i < std::ssize(shape); ++i) {
    if (shape[i].is(0) && !x.size().is(0)) shape[i] = x.dim(i);
  }
  return b.reshape(x, shape);
}

Value lowerUnsqueeze(Builder& b, const NodeView& node) {
  const bool hasDim = node.op() == "ExpandDims" && inOldSet(node);
  return b.unsqueeze(copiedInput(node), toInts(dimsOperand(node, 1, hasDim ? "dim" : "axis")));
}

Value lowerTranspose(Builder& b, const NodeView& node) {
  const Value x = copiedInput(node);
  Ints order = toInts(dimsOperand(node, 1, node.op() == "Permute" ? "order" : "perm"));
  if (order.empty()) {
    order = axisRange(0, x.rank());
    std::reverse(order.begin(), order.end());
  }
  // The converter changes the layout around an op without knowing the rank, and the runtime makes do.
  if (!inOldSet(node) && order.size() == 4 && x.rank() < 4)
    return x.rank() == 3 ? b.transpose(x, {0, 2, 1}) : x;
  return b.transpose(x, order);
}

// The converter puts these before inputs of any rank, and the runtime skips those that do not fit.
Value changeLayout(Value x, bool toNhwc) {
  if (x.rank() != 4) return x;
  return toNhwc ? toChannelsLast(x) : fromChannelsLast(x);
}

Value lowerFormatTranspose(Builder& /*b*/, const NodeView& node) {
  const std::string from = node.text("src_format"), to = node.text("dst_format");
  for (const std::string& layout : {from, to}) {
    if (layout != "NCHW" && layout != "NHWC")
      unsupported("opscope does not hold tensors as {}", inQuotes(layout));
  }
  return from == to ? real(node, 0) : changeLayout(real(node, 0), to == "NHWC");
}

Value lowerBroadcastTo(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  Dims shape = dimsOperand(node, 1, spelled(node, "shape", "dst_shape"));
  std::replace(shape.begin(), shape.end(), Dim(-1), Dim(1));
  return b.broadcast(x, broadcastShapes(x.shape(), shape));
}

Value lowerTile(Builder& b, const NodeView& node) {
  const Value x = copiedInput(node);
  return b.tile(x, placedOnAxes(Dims(x.rank(), 1), dimsOperand(node, 1, "multiples"), node.ints("dims", {})));
}

// Without sizes the parts are rounded up, and the last takes what is left.
Values lowerSplit(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  const int64_t axis = node.integer(spelled(node, "axis", "splitDim"));
  const int count = node.outputCount();
  Dims sizes = dimsOperand(node, 1, spelled(node, "size_splits", "sizeSplits"));
  if (sizes.empty() || sizes == Dims(sizes.size(), 0)) {
    if (count == 0 || !x.dim(axis).isInteger()) return b.splitEvenly(x, axis, count);
    sizes.assign(count, ceilDiv(x.dim(axis), count));
    sizes.back() = -1;
  }
  requireSameLength(sizes.size(), count, "list of sizes");
  return b.split(x, axis, sizes);
}

Value lowerSlice(Builder& /*b*/, const NodeView& node) {
  if (node.inputCount() > 3) unsupported("it has {} inputs", node.inputCount());
  const Value x = real(node, 0);
  const Ints axes = node.ints("axes", {});
  return sliceBySize(x, placedOnAxes(Dims(x.rank(), 0), dimsOperand(node, 1, "begin"), axes),
                     placedOnAxes(Dims(x.rank(), -1), dimsOperand(node, 2, "size"), axes));
}

// From ONNX: starts, ends, axes and steps.
Value sliceOnAxes(Builder& b, const NodeView& node) {
  node.ignore({"begin", "end", "stride"});
  const Value x = copiedInput(node);
  const Dims starts = dimsInput(node, 1);
  const Dims ends = dimsInput(node, 2);
  const Ints axes = toInts(dimsInput(node, 3));
  const Ints steps = toInts(dimsInput(node, 4));
  for (const size_t length : {ends.size(), axes.size(), steps.size()}) {
    requireSameLength(length, starts.size(), "list of ends, axes or steps");
  }
  std::vector<SliceRange> ranges(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) ranges[x.axis(axes[i])] = {starts[i], ends[i], steps[i]};
  return b.slice(x, ranges);
}

Value lowerStridedSlice(Builder& b, const NodeView& node) {
  if (node.inputCount() == 5) return sliceOnAxes(b, node);
  const auto mask = [&](std::string_view newName, std::string_view oldName) {
    return node.integer(spelled(node, newName, oldName));
  };
  const Dims begin = dimsOperand(node, 1, "begin");
  Ints strides = toInts(dimsOperand(node, 3, "stride"));
  if (strides.empty()) strides.assign(begin.size(), 1);
  const Value x = copiedInput(node);
  const auto ellipsis = static_cast<uint64_t>(mask("ellipsis_mask", "ellipsisMask"));
  const auto newAxes = static_cast<uint64_t>(mask("new_axis_mask", "newAxisMask"));
  const bool ellipsisIsInside = ellipsis != 0 && std::cmp_less(std::bit_width(ellipsis), begin.size());
  if (!inOldSet(node) && ellipsisIsInside && std::ssize(begin) - std::popcount(newAxes) != x.rank())
    noteDoubt(node, "it takes an ellipsis for exactly one axis");
  return stridedSlice(
      x, begin, dimsOperand(node, 2, "end"), strides,
      {mask("begin_mask", "beginMask"), mask("end_mask", "endMask"), mask("ellipsis_mask", "ellipsisMask"),
       mask("new_axis_mask", "newAxisMask"), mask("shrink_axis_mask", "shrinkAxisMask")});
}

Value lowerCrop(Builder& b, const NodeView& node) {
  Value x = real(node, 0);
  const Value reference = node.input(1);
  requireSameLength(reference.rank(), x.rank(), "reference's shape");
  const int first = x.axis(node.integer("axis"));
  Ints offsets = node.ints("offsets", {});
  // A lone offset holds for every axis in the int8 kernel, but only for the first in the float one.
  const bool repeated = offsets.size() == 1 && node.input(0).dtype() == DType::Int8;
  offsets.resize(x.rank() - first, repeated ? offsets[0] : 0);
  for (int axis = first; axis < x.rank(); ++axis)
    x = b.narrow(x, axis, offsets[axis - first], reference.dim(axis));
  return x;
}

Value lowerPad(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  const Margins margins = marginsFrom(tableOperand(node, 1, "paddings"), x.rank());
  const std::string mode = node.text(spelled(node, "padding_mode", "paddingMode"));
  // The input wins, and only the mode CONSTANT needs either.
  node.ignore({"constant_value", "constantValue"});
  node.ignoreInputs({2});
  if (mode == "REFLECT") return b.pad(x, margins.before, margins.after, PadMode::Reflect);
  if (mode == "SYMMETRIC") return b.pad(x, margins.before, margins.after, PadMode::Symmetric);
  if (mode != "CONSTANT") unsupported("its padding mode {} is not known", inQuotes(mode));
  Value given = optionalReal(node, 2);
  if (given && runsInInt8(node)) {
    given = departure(node, b.cast(given, x.dtype()), b.scalarLike(x, node.number("constant_value")),
                      "its int8 kernel pads with constant_value, not with its third input");
  }
  const Value fill = given ? b.cast(given, x.dtype())
                           : b.scalarLike(x, node.number(spelled(node, "constant_value", "constantValue")));
  return b.pad(x, margins.before, margins.after, PadMode::Constant, fill);
}

Ints blockOf(const NodeView& node) {
  const bool hasShape = node.op().ends_with("ND");
  return toInts(dimsOperand(node, 1, spelled(node, hasShape ? "block_shape" : "block_size", "blockShape")));
}

Value lowerSpaceToBatch(Builder& /*b*/, const NodeView& node) {
  const Ints block = blockOf(node);
  return spaceToBatch(real(node, 0), block, marginsFrom(tableOperand(node, 2, "paddings"), block.size()));
}

Value lowerBatchToSpace(Builder& /*b*/, const NodeView& node) {
  const Ints block = blockOf(node);
  return batchToSpace(real(node, 0), block, marginsFrom(tableOperand(node, 2, "crops"), block.size()));
}

Value lowerSpaceToDepth(Builder& /*b*/, const NodeView& node) {
  return spaceToDepth(real(node, 0), node.integer(spelled(node, "block_size", "blockSize")));
}

Value lowerDepthToSpace(Builder& /*b*/, const NodeView& node) {
  const BlockOrder order =
      node.text("mode", "") == "CRD" ? BlockOrder::ChannelThenBlock : BlockOrder::BlockThenChannel;
  return depthToSpace(real(node, 0), node.integer(spelled(node, "block_size", "blockSize")),
                      ChannelOrder::Last, order);
}

Value lowerReverse(Builder& /*b*/, const NodeView& node) {
  return reverseAxes(real(node, 0), toInts(dimsOperand(node, 1, "axis")));
}

Value lowerReverseSequence(Builder& /*b*/, const NodeView& node) {
  return reverseSequence(real(node, 0), node.input(1), node.integer(spelled(node, "seq_dim", "seqAxis")),
                         node.integer(spelled(node, "batch_dim", "batchAxis")));
}

}  // namespace

void addMovementRules(RuleTable& rules) {
  rules.add("Reshape", onReals(lowerReshape));
  rules.add("Flatten", onReals([](Builder&, const NodeView& node) {
              return flattenAt(real(node, 0), node.integer("axis", 1));
            }));
  rules.add("Squeeze", onReals([](Builder&, const NodeView& node) {
              return squeezeOrAll(real(node, 0), toInts(dimsOperand(node, 1, "axis")));
            }));
  rules.add({"Unsqueeze", "ExpandDims"}, onReals(lowerUnsqueeze));
  rules.add({"Transpose", "Permute"}, onReals(lowerTranspose));
  rules.add({"Nchw2Nhwc", "Nhwc2Nchw"}, onReals([](Builder&, const NodeView& node) {
              return changeLayout(real(node, 0), node.op() == "Nchw2Nhwc");
            }));
  rules.add("FormatTranspose", onReals(lowerFormatTranspose));
  rules.add("BroadcastTo", onReals(lowerBroadcastTo));
  rules.add({"TileFusion", "Tile"}, onReals(lowerTile));
  rules.add("Concat", onReals([](Builder& b, const NodeView& node) {
              return b.concat(reals(node), node.integer("axis"));
            }));
  rules.add("Stack", onReals([](Builder& b, const NodeView& node) {
              return b.stack(reals(node), node.integer("axis"));
            }));
  rules.add("Split", onReals(lowerSplit));
  rules.add("Unstack", onReals([](Builder&, const NodeView& node) {
              return unstack(real(node, 0), node.integer("axis"), node.outputCount());
            }));
  rules.add({"SliceFusion", "Slice"}, onReals(lowerSlice));
  rules.add("StridedSlice", onReals(lowerStridedSlice));
  rules.add("Crop", onReals(lowerCrop));
  rules.add({"PadFusion", "Pad"}, onReals(lowerPad));
  rules.add({"SpaceToBatch", "SpaceToBatchND"}, onReals(lowerSpaceToBatch));
  rules.add({"BatchToSpace", "BatchToSpaceND"}, onReals(lowerBatchToSpace));
  rules.add("SpaceToDepth", onReals(lowerSpaceToDepth));
  rules.add("DepthToSpace", onReals(lowerDepthToSpace));
  rules.add({"ReverseV2", "Reverse"}, onReals(lowerReverse));
  rules.add("ReverseSequence", onReals(lowerReverseSequence));
}

}  // namespace opscope::mslite
