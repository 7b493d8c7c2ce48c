#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/space_depth.h"
#include "formats/onnx/rules/rules.h"
#include "formats/onnx/rules/strings.h"

namespace opscope::onnx {
namespace {

Dims requiredList(Builder& b, const NodeView& node, std::string_view attribute, int input) {
  std::optional<Dims> list = listOperand(b, node, attribute, input);
  if (!list) malformed("{} is missing", inQuotes(attribute));
  return std::move(*list);
}

// The axes that an op works on: those given, or else the first `count`.
Ints axesOrFirst(Builder& b, const NodeView& node, int input, size_t count) {
  const std::optional<Dims> axes = listOperand(b, node, "axes", input);
  if (axes && axes->size() != count) malformed("there are {} axes, but values for {}", axes->size(), count);
  return axes ? toInts(*axes) : axisRange(0, static_cast<int64_t>(count));
}

Value shape(Builder& b, const NodeView& node) {
  const Value sizes = b.shapeOf(node.input(0));
  if (!node.has("start") && !node.has("end")) return sizes;
  return b.slice(sizes, 0, {node.integer("start", 0), node.integer("end", INT32_MAX)});
}

Value reshape(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  Dims target = requiredList(b, node, "shape", 1);
  const bool allowsZero = node.flag("allowzero", false);
  for (int64_t i = 0; i < std::ssize(target); ++i) {
    if (target[i].is(0) && !allowsZero) target[i] = x.type().shape ? x.dim(i) : Dim::unknown();
  }
  return b.reshape(x, target);
}

Values split(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis", 0);
  const int64_t count = node.outputCount();
  Dims sizes = listOperand(b, node, "split", 1).value_or(Dims());
  if (sizes.empty() && !node.has("num_outputs")) return b.splitEvenly(x, axis, count);
  if (sizes.empty()) {
    if (positiveInteger(node, "num_outputs") != count)
      malformed("num_outputs differs from the {} outputs", count);
    sizes.assign(count, ceilDiv(x.dim(axis), count));
    sizes.back() = x.dim(axis) - sizes[0] * (count - 1);
  }
  node.ignore({"num_outputs"});  // Sizes win over it.
  return b.split(x, axis, sizes);
}

SliceRange sliceRange(Dim start, Dim end, int64_t step, Dim size) {
  SliceRange range{start, end, step};
  // Exporters write the largest integer for "to the end", and ONNX Runtime takes it so in either direction.
  if (end.is(INT64_MAX) || end.is(INT32_MAX)) range.stop.reset();
  // Unlike Python, a backward slice that starts before the first element starts at it.
  if (step < 0 && start.isInteger() && size.isInteger() && start.value() < -size.value()) range.start = 0;
  return range;
}

Value slice(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Dims starts = requiredList(b, node, "starts", 1);
  const Dims ends = requiredList(b, node, "ends", 2);
  const Ints axes = axesOrFirst(b, node, 3, starts.size());
  const Ints steps = node.hasInput(4) ? b.ints(node.input(4)) : Ints(starts.size(), 1);
  if (ends.size() != starts.size() || steps.size() != starts.size()) {
    malformed("there are {} starts, {} ends and {} steps", starts.size(), ends.size(), steps.size());
  }
  std::vector<SliceRange> ranges(x.rank());
  for (size_t i = 0; i < starts.size(); ++i) {
    SliceRange& range = ranges[x.axis(axes[i])];
    if (range.start) malformed("axis {} is given twice", axes[i]);
    range = sliceRange(starts[i], ends[i], steps[i], x.dim(axes[i]));
  }
  return pickElements({x}, [&](const Values& sources) { return b.slice(sources[0], ranges); });
}

Value tile(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  if (node.version() >= 6) return b.tile(x, b.dims(node.input(1)));
  Dims repeats(x.rank(), 1);
  repeats[x.axis(b.integer(node.input(2)))] = b.integer(node.input(1));
  return b.tile(x, repeats);
}

Value pad(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Dims amounts = requiredList(b, node, node.version() < 2 ? "paddings" : "pads", 1);
  const Ints axes = axesOrFirst(b, node, 3, node.hasInput(3) ? amounts.size() / 2 : x.rank());
  if (amounts.size() != 2 * axes.size())
    malformed("there are {} pads for {} axes", amounts.size(), axes.size());
  Margins margins{Dims(x.rank(), 0), Dims(x.rank(), 0)};
  for (size_t i = 0; i < axes.size(); ++i) {
    margins.before[x.axis(axes[i])] = amounts[i];
    margins.after[x.axis(axes[i])] = amounts[axes.size() + i];
  }
  using enum PadMode;
  const auto mode = choice<PadMode>(
      node, "mode", {{"constant", Constant}, {"reflect", Reflect}, {"edge", Edge}, {"wrap", Wrap}});
  const Value fill = node.has("value") ? b.scalarLike(x, node.number("value")) : node.optionalInput(2);
  return b.pad(x, margins.before, margins.after, mode, fill && !fill.size().is(0) ? fill : Value());
}

Value centerCropPad(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Ints sizes = b.ints(node.input(1));
  const Ints axes = axesOrFirst(b, node, 2, sizes.size());
  Margins margins{Dims(x.rank(), 0), Dims(x.rank(), 0)};
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t growth = (sizes[i] - x.dim(axes[i])).value();
    margins.before[x.axis(axes[i])] = growth / 2;
    margins.after[x.axis(axes[i])] = growth - growth / 2;
  }
  return b.pad(x, margins.before, margins.after);
}

BlockOrder blockOrder(const NodeView& node) {
  if (!node.has("mode")) return BlockOrder::BlockThenChannel;
  return choice<BlockOrder>(node, "mode",
                            {{"DCR", BlockOrder::BlockThenChannel}, {"CRD", BlockOrder::ChannelThenBlock}});
}

}  // namespace

void addShapeOps(RuleTable& rules) {
  rules.add("Shape", shape);
  rules.add("Size", [](Builder& b, const NodeView& node) { return b.fromDim(node.input(0).size()); });
  rules.add("Reshape", reshape);
  rules.add("Flatten",
            [](Builder&, const NodeView& node) { return flattenAt(node.input(0), node.integer("axis")); });
  rules.add("Squeeze", [](Builder& b, const NodeView& node) {
    return squeezeOrAll(node.input(0), toInts(listOperand(b, node, "axes", 1).value_or(Dims())));
  });
  rules.add("Unsqueeze", [](Builder& b, const NodeView& node) {
    return b.unsqueeze(node.input(0), toInts(requiredList(b, node, "axes", 1)));
  });
  rules.add("Transpose", [](Builder&, const NodeView& node) {
    return transposeOrReverse(node.input(0), node.ints("perm", {}));
  });
  rules.add("Concat", [](Builder& b, const NodeView& node) {
    const int64_t axis = node.version() < 4 ? node.integer("axis", 1) : node.integer("axis");
    return pickElements(node.inputs(), [&](const Values& parts) { return b.concat(parts, axis); });
  });
  rules.add("Split", split);
  rules.add({"Slice", "DynamicSlice"}, slice);
  rules.add("Tile", tile);
  rules.add("Expand", [](Builder& b, const NodeView& node) {
    return b.broadcast(node.input(0), broadcastShapes(node.input(0).shape(), b.dims(node.input(1))));
  });
  rules.add("Pad", pad);
  rules.add("CenterCropPad", centerCropPad);
  rules.add("DepthToSpace", [](Builder&, const NodeView& node) {
    return depthToSpace(node.input(0), node.integer("blocksize"), ChannelOrder::First, blockOrder(node));
  });
  rules.add("SpaceToDepth", [](Builder&, const NodeView& node) {
    return spaceToDepth(node.input(0), node.integer("blocksize"), ChannelOrder::First, blockOrder(node));
  });
}

}  // namespace opscope::onnx
