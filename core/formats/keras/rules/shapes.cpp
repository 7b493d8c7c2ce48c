#include "base/text.h"
#include "formats/keras/rules/rules.h"
#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/media/resize.h"

namespace opscope::keras {
namespace {

Value reshapeLayer(const LayerCall& call) {
  const Value x = call.input();
  Dims shape = toDims(call.node.ints("target_shape"));
  const auto open = std::ranges::find(shape, Dim(-1));
  if (open != shape.end()) {
    *open = 1;
    if (!product(shape).is(0)) *open = product(x.shape(), 1, x.rank()) / product(shape);
  }
  shape.insert(shape.begin(), x.dim(0));
  return call.b.reshape(x, shape);
}

// Pads, or with a negative sign crops. The option has a pair for each spatial axis.
Rule bordering(const char* option, int sign) {
  return onCall([=](const LayerCall& call) {
    const Value x = call.input();
    const size_t axes = call.spatialAxes(x), first = call.channelOrder() == ChannelOrder::Last ? 1 : 2;
    const Ints pairs = axes == 1 ? call.perAxis(option, 2) : call.node.weight(option).load().toInts();
    if (pairs.size() != 2 * axes) malformed("its {} does not fit {} axes", option, axes);
    Dims before(x.rank(), 0), after(x.rank(), 0);
    for (size_t i = 0; i < axes; ++i) {
      before[first + i] = Dim(pairs[2 * i]) * sign;
      after[first + i] = Dim(pairs[2 * i + 1]) * sign;
    }
    return call.b.pad(x, before, after);
  });
}

Value resized(const LayerCall& call, Value x, Dim height, Dim width) {
  static const std::map<std::string, Interpolation> kinds = {{"nearest", Interpolation::Nearest},
                                                             {"bilinear", Interpolation::Linear},
                                                             {"bicubic", Interpolation::Cubic}};
  const std::string name = call.node.text("interpolation");
  if (!kinds.contains(name)) unsupported("the interpolation {} is not implemented", inQuotes(name));
  return resizeImage(call.b, x, height, width, kinds.at(name), false, true);
}

Value upSampling(const LayerCall& call) {
  Builder& b = call.b;
  Value x = toChannelsLast(call.input(), call.channelOrder());
  const Ints factors = call.perAxis("size", call.spatialAxes(x));
  if (factors.size() == 2 && call.node.text("interpolation") != "nearest") {
    if (x.dtype() != DType::Float32) unsupported("interpolating other types than float32 is not implemented");
    return fromChannelsLast(resized(call, x, x.dim(1) * factors[0], x.dim(2) * factors[1]),
                            call.channelOrder());
  }
  for (int64_t axis = 1; axis <= std::ssize(factors); ++axis) {
    Dims repeated = x.shape(), merged = x.shape();
    repeated.insert(repeated.begin() + axis + 1, factors[axis - 1]);
    merged[axis] = merged[axis] * factors[axis - 1];
    x = b.reshape(b.broadcast(b.unsqueeze(x, {axis + 1}), repeated), merged);
  }
  return fromChannelsLast(x, call.channelOrder());
}

Value resizing(const LayerCall& call) {
  call.node.ignore({"fill_mode", "fill_value"});  // They go with pad_to_aspect_ratio.
  const Value x = toChannelsLast(call.realInput(), call.channelOrder());
  const Value y = resized(call, x, call.node.integer("height"), call.node.integer("width"));
  return fromChannelsLast(call.b.cast(y, x.dtype()), call.channelOrder());
}

Value centerCrop(const LayerCall& call) {
  Value x = toChannelsLast(call.realInput(), call.channelOrder());
  if (x.rank() != 4) unsupported("only batches of images are implemented");
  for (const int axis : {1, 2}) {
    const Dim size = call.node.integer(axis == 1 ? "height" : "width"), spare = x.dim(axis) - size;
    if (spare.isNegative()) unsupported("enlarging an image is not implemented");
    x = call.b.narrow(x, axis, spare / 2, size);
  }
  return fromChannelsLast(x, call.channelOrder());
}

Values masking(const LayerCall& call) {
  Builder& b = call.b;
  const Value x = call.input();
  const Value kept = b.reduce(
      ReduceKind::Max, b.compare(CompareKind::NotEqual, x, call.node.number("mask_value")), {-1}, true);
  return {b.select(kept, x, b.scalarLike(x, 0)), b.squeeze(kept, {-1})};
}

}  // namespace

void addShapeRules(RuleTable& rules) {
  rules.add("Reshape", onCall(reshapeLayer));
  rules.add("Flatten", onCall([](const LayerCall& call) {
              const Value x = call.input();
              const ChannelOrder order = call.channelOrder();
              return flattenAt(x.rank() > 2 ? toChannelsLast(x, order) : x, 1);
            }));
  rules.add("Permute", onCall([](const LayerCall& call) {
              Ints order = call.node.ints("dims");
              order.insert(order.begin(), 0);
              return call.b.transpose(call.input(), order);
            }));
  rules.add("RepeatVector", onCall([](const LayerCall& call) {
              const Value x = call.input();
              return call.b.broadcast(call.b.unsqueeze(x, {1}), {x.dim(0), call.node.integer("n"), x.dim(1)});
            }));
  rules.add(inEachRank("ZeroPadding"), bordering("padding", 1));
  rules.add(inEachRank("Cropping"), bordering("cropping", -1));
  rules.add(inEachRank("UpSampling"), onCall(upSampling));
  rules.add("Resizing", onCall(resizing));
  rules.add("CenterCrop", onCall(centerCrop));
  rules.add("Masking", onCall(masking));
}

}  // namespace opscope::keras
