#include <algorithm>

#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/arrays/space_depth.h"
#include "formats/lowering/arrays/strided_slice.h"
#include "formats/tensorflow/rules/operands.h"

// Ops that make, measure and rearrange tensors without looking at their elements.
namespace opscope::tensorflow {
namespace {

Values lowerShapes(Builder& b, const NodeView& node) {
  Values shapes;
  for (const Value x : node.inputs()) shapes.push_back(b.shapeOf(x, node.dtype("out_type")));
  return shapes;
}

Value lowerLinSpace(Builder& b, const NodeView& node) {
  const Value start = node.input(0);
  const Value stop = node.input(1);
  const int64_t count = b.integer(node.input(2));
  if (count < 1) malformed("the count of numbers is {}, but must be positive", count);
  if (count == 1) return b.reshape(start, {1});
  const Value step = (stop - start) / static_cast<double>(count - 1);
  return b.concat({start + b.iota(start.dtype(), count - 1) * step, b.reshape(stop, {1})}, 0);
}

void addSources(RuleTable& rules) {
  rules.add({"Shape", "ShapeN"}, lowerShapes);
  rules.add("Size", [](Builder& b, const NodeView& node) {
    return b.fromDim(node.input(0).size(), node.dtype("out_type"));
  });
  rules.add("Rank", [](Builder& b, const NodeView& node) {
    const Value x = node.input(0);
    return b.fromDim(x.type().shape ? Dim(x.rank()) : Dim::unknown(), DType::Int32);
  });
  rules.add("BroadcastArgs", [](Builder& b, const NodeView& node) {
    return b.fromDims(broadcastShapes(b.dims(node.input(0)), b.dims(node.input(1))), node.input(0).dtype());
  });
  rules.add("Fill", [](Builder& b, const NodeView& node) {
    return b.broadcast(b.reshape(node.input(1), {}), b.dims(node.input(0)));
  });
  rules.add({"ZerosLike", "OnesLike"}, [](Builder& b, const NodeView& node) {
    const Value x = node.input(0);
    return b.broadcast(numberLike(x, node.op() == "OnesLike" ? 1 : 0), x.shape());
  });
  rules.add("Empty", [](Builder& b, const NodeView& node) {
    return b.full(node.dtype("dtype"), b.dims(node.input(0)), 0);
  });
  rules.add("Range", [](Builder& b, const NodeView& node) {
    return b.range(node.input(0), node.input(1), node.input(2));
  });
  rules.add("LinSpace", lowerLinSpace);
}

Value lowerRoll(Builder& b, const NodeView& node) {
  Value x = node.input(0);
  const Ints shifts = b.ints(node.input(1));
  const Ints axes = b.ints(node.input(2));
  if (shifts.size() != axes.size()) malformed("there are {} shifts for {} axes", shifts.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim size = x.dim(axes[i]);
    if (size.is(0)) continue;
    const Value shift = b.binary(BinaryKind::FloorMod, b.fromDim(shifts[i]), b.fromDim(size));
    x = b.gather(x, b.iota(DType::Int64, size) - shift, axes[i]);
  }
  return x;
}

Value lowerReverseByFlags(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Ints flags = b.ints(b.cast(node.input(1), DType::Int32));
  if (flags.size() != x.shape().size()) malformed("there are {} flags for {} axes", flags.size(), x.rank());
  Ints axes = axisRange(0, x.rank());
  std::erase_if(axes, [&](int64_t axis) { return flags[axis] == 0; });
  return reverseAxes(x, axes);
}

void addRearrangements(RuleTable& rules) {
  rules.add("Reshape",
            [](Builder& b, const NodeView& node) { return b.reshape(node.input(0), b.dims(node.input(1))); });
  rules.add("ExpandDims", [](Builder& b, const NodeView& node) {
    return b.unsqueeze(node.input(0), {b.integer(node.input(1))});
  });
  rules.add("Squeeze", [](Builder&, const NodeView& node) {
    return squeezeOrAll(node.input(0), node.ints("squeeze_dims"));
  });
  rules.add("Transpose", [](Builder& b, const NodeView& node) {
    return b.transpose(node.input(0), b.ints(node.input(1)));
  });
  rules.add("BroadcastTo", [](Builder& b, const NodeView& node) {
    return b.broadcast(node.input(0), b.dims(node.input(1)));
  });
  rules.add("Tile",
            [](Builder& b, const NodeView& node) { return b.tile(node.input(0), b.dims(node.input(1))); });
  rules.add("Bitcast",
            [](Builder& b, const NodeView& node) { return b.bitcast(node.input(0), node.dtype("type")); });
  rules.add("Roll", lowerRoll);
  rules.add("Reverse", lowerReverseByFlags);
  rules.add("ReverseV2", [](Builder& b, const NodeView& node) {
    return reverseAxes(node.input(0), b.ints(node.input(1)));
  });
  rules.add("ReverseSequence", [](Builder&, const NodeView& node) {
    return reverseSequence(node.input(0), node.input(1), node.integer("seq_dim"), node.integer("batch_dim"));
  });
}

Value lowerConcatV2(Builder& b, const NodeView& node) {
  const int64_t axis = b.integer(node.input(node.inputCount() - 1));
  Values parts = node.inputs();
  parts.pop_back();
  return b.concat(parts, axis);
}

Value lowerStridedSlice(Builder& b, const NodeView& node) {
  const SliceMasks masks{node.integer("begin_mask"), node.integer("end_mask"), node.integer("ellipsis_mask"),
                         node.integer("new_axis_mask"), node.integer("shrink_axis_mask")};
  const Dims begin = b.dims(node.input(1));
  const Dims end = b.dims(node.input(2));
  const Ints strides = b.ints(node.input(3));
  if (node.op() == "StridedSlice") return stridedSlice(node.input(0), begin, end, strides, masks);
  return stridedSliceUpdate(node.input(0), begin, end, strides, masks, node.input(4));
}

void addJoinsAndSlices(RuleTable& rules) {
  rules.add("Concat", [](Builder& b, const NodeView& node) {
    return b.concat(node.inputs(1), b.integer(node.input(0)));
  });
  rules.add("ConcatV2", lowerConcatV2);
  rules.add("Pack",
            [](Builder& b, const NodeView& node) { return b.stack(node.inputs(), node.integer("axis")); });
  rules.add("Unpack", [](Builder&, const NodeView& node) {
    return unstack(node.input(0), node.integer("axis"), node.outputCount());
  });
  rules.add("Split", [](Builder& b, const NodeView& node) {
    return b.splitEvenly(node.input(1), b.integer(node.input(0)), node.integer("num_split"));
  });
  rules.add("SplitV", [](Builder& b, const NodeView& node) {
    return b.split(node.input(0), b.integer(node.input(2)), b.dims(node.input(1)));
  });
  rules.add("Slice", [](Builder& b, const NodeView& node) {
    return sliceBySize(node.input(0), b.dims(node.input(1)), b.dims(node.input(2)));
  });
  rules.add({"StridedSlice", "TensorStridedSliceUpdate"}, lowerStridedSlice);
  rules.add({"Pad", "PadV2", "MirrorPad"}, [](Builder&, const NodeView& node) {
    return padded(node, node.input(0), node.input(1), node.optionalInput(2));
  });
}

void addBlockRules(RuleTable& rules) {
  rules.add("SpaceToBatchND", [](Builder& b, const NodeView& node) {
    return spaceToBatch(node.input(0), b.ints(node.input(1)), marginsOf(node.input(2)));
  });
  rules.add("BatchToSpaceND", [](Builder& b, const NodeView& node) {
    return batchToSpace(node.input(0), b.ints(node.input(1)), marginsOf(node.input(2)));
  });
  rules.add("SpaceToBatch", [](Builder&, const NodeView& node) {
    return spaceToBatch(node.input(0), Ints(2, node.integer("block_size")), marginsOf(node.input(1)));
  });
  rules.add("BatchToSpace", [](Builder&, const NodeView& node) {
    return batchToSpace(node.input(0), Ints(2, node.integer("block_size")), marginsOf(node.input(1)));
  });
  rules.add("SpaceToDepth", [](Builder&, const NodeView& node) {
    return spaceToDepth(node.input(0), node.integer("block_size"), channelOrderOf(node));
  });
  rules.add("DepthToSpace", [](Builder&, const NodeView& node) {
    return depthToSpace(node.input(0), node.integer("block_size"), channelOrderOf(node));
  });
}

}  // namespace

void addArrayRules(RuleTable& rules) {
  addSources(rules);
  addRearrangements(rules);
  addJoinsAndSlices(rules);
  addBlockRules(rules);
}

}  // namespace opscope::tensorflow
