#include <algorithm>

#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/arrays/strided_slice.h"
#include "formats/tflite/rules/operands.h"
#include "formats/tflite/rules/rules.h"
#include "formats/tflite/rules/spliced_lists.h"

// Operators that make, reshape, cut or join tensors. Quantized values are moved as they are stored.
namespace opscope::tflite {
namespace {

Values lowerReshape(Builder& b, const NodeView& node) {
  const Ints shape = node.ints("new_shape", {});
  if (node.hasInput(1) && node.input(1).rank() == 1) return {b.reshape(node.input(0), b.dims(node.input(1)))};
  // Old converters wrote [0] for a scalar.
  return {b.reshape(node.input(0), shape == Ints{0} ? Dims() : toDims(shape))};
}

Values lowerConcatenation(Builder& b, const NodeView& node) {
  if (const Value spliced = spliceInLoop(b, node)) return {spliced};
  const int64_t axis = node.integer("axis");
  if (!isQuantized(node, 0)) return {finish(node, b.concat(node.inputs(), axis))};
  // This kernel neither rescales nor checks the scales.
  if (node.input(0).dtype() == DType::Int16) return {b.concat(node.inputs(), axis)};
  std::vector<Quantized> parts;
  parts.reserve(node.inputCount());
  for (int i = 0; i < node.inputCount(); ++i) parts.push_back(quantizedInput(node, i));
  return {fixedConcat(b, parts, axis, resultOf(node))};
}

Values lowerStridedSlice(Builder& b, const NodeView& node) {
  const Dims begin = b.dims(node.input(1));
  Dims end = b.dims(node.input(2));
  const SliceMasks masks{node.integer("begin_mask"), node.integer("end_mask"), node.integer("ellipsis_mask"),
                         node.integer("new_axis_mask"), node.integer("shrink_axis_mask")};
  if (node.flag("offset")) {
    if (masks.begin != 0 || masks.end != 0 || masks.ellipsis != 0 || masks.newAxis != 0) {
      unsupported("masks together with `offset` are not supported");
    }
    // `end` holds lengths.
    for (size_t i = 0; i < std::min(begin.size(), end.size()); ++i) {
      const bool fromBack = begin[i].isInteger() && begin[i].value() < 0;
      end[i] = begin[i] + end[i] + (fromBack ? node.input(0).dim(static_cast<int64_t>(i)) : 0);
    }
  }
  return {stridedSlice(node.input(0), begin, end, b.ints(node.input(3)), masks)};
}

// What stands for 0 in the output.
Value zeroOf(Builder& b, const NodeView& node) {
  return b.scalarLike(node.input(0), static_cast<double>(outputZeroPoint(node)));
}

Values lowerPad(Builder& b, const NodeView& node) {
  const Margins margins = marginsOf(node.input(1));
  const Value fill = node.hasInput(2) ? node.input(2) : zeroOf(b, node);
  return {b.pad(node.input(0), margins.before, margins.after, PadMode::Constant, fill)};
}

Values lowerMirrorPad(Builder& b, const NodeView& node) {
  const Margins margins = marginsOf(node.input(1));
  const PadMode mode = node.text("mode") == "REFLECT" ? PadMode::Reflect : PadMode::Symmetric;
  return {b.pad(node.input(0), margins.before, margins.after, mode)};
}

Values lowerDilate(Builder& b, const NodeView& node) {
  Value x = node.input(0);
  const Ints dilations = b.ints(node.input(1));
  if (std::ssize(dilations) != x.rank()) malformed("it needs a dilation for each axis");
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (dilations[axis] < 1) malformed("the dilation {} is not positive", dilations[axis]);
    Dims shape = x.shape();
    Dims gaps(x.rank() + 1, 0);
    gaps[axis + 1] = dilations[axis] - 1;
    shape[axis] = shape[axis] * dilations[axis];
    x = b.pad(b.unsqueeze(x, {axis + 1}), Dims(gaps.size(), 0), gaps, PadMode::Constant, node.input(2));
    x = b.narrow(b.reshape(x, shape), axis, 0, shape[axis] - gaps[axis + 1]);
  }
  return {x};
}

void addSources(RuleTable& rules) {
  rules.add("DENSIFY", [](Builder&, const NodeView& node) { return node.input(0); });
  rules.add("SHAPE",
            [](Builder& b, const NodeView& node) { return b.shapeOf(node.input(0), outputType(node)); });
  rules.add("RANK",
            [](Builder& b, const NodeView& node) { return b.fromDim(node.input(0).rank(), DType::Int32); });
  rules.add("FILL", [](Builder& b, const NodeView& node) {
    return b.broadcast(b.reshape(node.input(1), {}), b.dims(node.input(0)));
  });
  rules.add("ZEROS_LIKE", [](Builder& b, const NodeView& node) {
    return b.broadcast(zeroOf(b, node), node.input(0).shape());
  });
  rules.add("RANGE", [](Builder& b, const NodeView& node) {
    const auto scalar = [&](int input) { return b.reshape(node.input(input), {}); };
    return b.range(scalar(0), scalar(1), scalar(2));
  });
  rules.add("BROADCAST_ARGS", [](Builder& b, const NodeView& node) {
    return b.fromDims(broadcastShapes(b.dims(node.input(0)), b.dims(node.input(1))), node.input(0).dtype());
  });
}

void addMoves(RuleTable& rules) {
  rules.add("EXPAND_DIMS", [](Builder& b, const NodeView& node) {
    return b.unsqueeze(node.input(0), {b.integer(node.input(1))});
  });
  rules.add("TRANSPOSE", [](Builder& b, const NodeView& node) {
    return b.transpose(node.input(0), b.ints(node.input(1)));
  });
  rules.add("BROADCAST_TO", [](Builder& b, const NodeView& node) {
    return b.broadcast(node.input(0), b.dims(node.input(1)));
  });
  rules.add("TILE",
            [](Builder& b, const NodeView& node) { return b.tile(node.input(0), b.dims(node.input(1))); });
  rules.add("PACK",
            [](Builder& b, const NodeView& node) { return b.stack(node.inputs(), node.integer("axis")); });
  rules.add("SLICE", [](Builder& b, const NodeView& node) {
    if (const Value moving = sliceInLoop(b, node)) return moving;
    return sliceBySize(node.input(0), b.dims(node.input(1)), b.dims(node.input(2)));
  });
  rules.add("REVERSE_V2", [](Builder& b, const NodeView& node) {
    return reverseAxes(node.input(0), b.ints(node.input(1)));
  });
  rules.add("REVERSE_SEQUENCE", [](Builder&, const NodeView& node) {
    return reverseSequence(node.input(0), node.input(1), node.integer("seq_dim"), node.integer("batch_dim"));
  });
}

}  // namespace

void addShapeRules(RuleTable& rules) {
  addSources(rules);
  addMoves(rules);
  rules.add("RESHAPE", lowerReshape);
  rules.add("SQUEEZE", [](Builder&, const NodeView& node) {
    return squeezeOrAll(node.input(0), node.ints("squeeze_dims", {}));
  });
  rules.add("CONCATENATION", lowerConcatenation);
  rules.add("UNPACK", [](Builder&, const NodeView& node) {
    return unstack(node.input(0), node.integer("axis"), node.outputCount());
  });
  rules.add("SPLIT", [](Builder& b, const NodeView& node) {
    return b.splitEvenly(node.input(1), b.integer(node.input(0)), node.outputCount());
  });
  rules.add("SPLIT_V", [](Builder& b, const NodeView& node) {
    return b.split(node.input(0), b.integer(node.input(2)), b.dims(node.input(1)));
  });
  rules.add("STRIDED_SLICE", lowerStridedSlice);
  rules.add({"PAD", "PADV2"}, lowerPad);
  rules.add("MIRROR_PAD", lowerMirrorPad);
  rules.add("DILATE", lowerDilate);
}

}  // namespace opscope::tflite
