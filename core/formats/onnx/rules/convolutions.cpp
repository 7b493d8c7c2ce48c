#include <algorithm>

#include "formats/lowering/arrays/channel_order.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/windows.h"
#include "formats/lowering/media/sampling.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

void checkKernel(const NodeView& node, Value weights) {
  const Ints stated = node.ints("kernel_shape", {});
  for (int64_t i = 0; i < std::ssize(stated); ++i) {
    if (weights.dim(i + 2).differsFrom(stated[i])) {
      malformed("kernel_shape is {}, but the weights are {}", toString(stated), toString(weights.shape()));
    }
  }
}

// Channels-last, before any activation.
Value convolveInput(const NodeView& node) {
  return computeWide(toChannelsLast(node.input(0)),
                     [&](Value x) { return plusInput(convolve(node, x, widened(node.input(1))), node, 2); });
}

Value fusedConv(Builder&, const NodeView& node) {
  Value y = convolveInput(node);
  if (node.hasInput(3)) y = y + toChannelsLast(node.input(3));
  return fromChannelsLast(withFusedActivation(node, y));
}

// Makes the window's padding explicit, and gives the result's spatial sizes.
Dims transposedSizes(const NodeView& node, Value x, Value weights, WindowSpec& window) {
  const int axes = x.rank() - 2;
  const Ints extra = perAxis(node, "output_padding", axes, 0);
  const Ints wanted = node.ints("output_shape", {});  // Some exporters include the batch and the channels.
  if (!wanted.empty() && std::ssize(wanted) < axes)
    malformed("output_shape {} is too short", toString(wanted));
  Dims sizes;
  for (int i = 0; i < axes; ++i) {
    const Dim spread = x.dim(i + 1) * window.strides[i];
    const Dim overhang = windowOverhang(window, i, weights.dim(i + 2), 1, window.strides[i]) + extra[i];
    if (wanted.empty() && window.padding == Padding::Explicit) {
      sizes.push_back(spread + (overhang - window.before[i] - window.after[i]));
      continue;
    }
    if (wanted.empty() && overhang.value() < 0) {
      node.note(
          "as in ONNX Runtime, SAME gives less than input * stride where the kernel is below the stride");
      sizes.push_back(spread + overhang);
      continue;
    }
    sizes.push_back(wanted.empty() ? spread : Dim(wanted[wanted.size() - axes + i]));
    const int64_t excess =
        std::max<int64_t>(0, (wanted.empty() ? overhang : spread + overhang - sizes[i]).value());
    sharePadding(window, i, excess, window.padding);
  }
  window.padding = Padding::Explicit;
  return sizes;
}

Value convTranspose(Builder& b, const NodeView& node) {
  const Value weights = widened(node.input(1));
  checkKernel(node, weights);
  return fromChannelsLast(computeWide(toChannelsLast(node.input(0)), [&](Value x) {
    WindowSpec window = windowOf(node, x.rank() - 2);
    const Dims sizes = transposedSizes(node, x, weights, window);
    return plusInput(b.convTranspose(x, spatialAxesFirst(weights), window, node.integer("group"), sizes),
                     node, 2);
  }));
}

Values causalConv(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Value weights = spatialAxesFirst(widened(node.input(1)));
  const int64_t dilation = node.integer("dilation", 1);
  const Dim history = (weights.dim(0) - 1) * dilation;
  const Value past = node.hasInput(3) ? node.input(3) : b.full(x.dtype(), {x.dim(0), x.dim(1), history}, 0);
  const Value all = b.concat({past, x}, 2);
  const Value state = b.narrow(all, 2, x.dim(2), history);
  if (x.dim(2).is(0)) {
    node.ignore({"activation"});
    node.ignoreInputs({2});
    return {x, state};
  }
  const bool gated = choice<bool>(node, "activation", {{"none", false}, {"silu", true}, {"swish", true}});
  const Value y = computeWide(toChannelsLast(all), [&](Value wide) {
    const Value sum = plusInput(b.conv(wide, weights, {.dilations = {dilation}}), node, 2);
    return gated ? swish(sum) : sum;
  });
  return {fromChannelsLast(y), state};
}

// Adds each column's entries to the padded image, at tap * dilation + block * stride along each axis.
Value columnsToImage(Builder& b, const NodeView& node) {
  const Value columns = node.input(0);
  const Ints image = b.ints(node.input(1));
  const Ints block = b.ints(node.input(2));
  const auto axes = static_cast<int>(image.size());
  if (block.size() != image.size() || product(block) == 0)
    malformed("the block {} does not fit the image", toString(block));
  const WindowSpec window = windowOf(node, axes);
  Dims padded = {columns.dim(0), columns.dim(1) / product(block)};
  Margins margins{{0, 0}, {0, 0}};
  Value targets = b.fromDim(0);  // Grows to [taps on each axis..., blocks on each axis...].
  for (int i = 0; i < axes; ++i) {
    const Dim size = Dim(image[i]) + window.before[i] + window.after[i];
    const auto steps = [&](int axis, Dim count, int64_t step) {
      return b.unsqueeze(b.iota(DType::Int64, count) * b.fromDim(step), axisRange(1, 2 * axes - axis));
    };
    const Dim blocks = (size - Dim(block[i] - 1) * window.dilations[i] - 1) / window.strides[i] + 1;
    targets = targets * b.fromDim(size) + steps(i, block[i], window.dilations[i]) +
              steps(axes + i, blocks, window.strides[i]);
    padded.push_back(size);
    margins.before.push_back(Dim(0) - window.before[i]);
    margins.after.push_back(Dim(0) - window.after[i]);
  }
  const Value updates = b.reshape(columns, {padded[0], padded[1], targets.size()});
  const Value empty = b.full(columns.dtype(), {padded[0], padded[1], product(padded, 2, axes + 2)}, 0);
  const Value sums = b.scatterElements(empty, b.broadcast(b.reshape(targets, {-1}), updates.shape()), updates,
                                       2, ScatterKind::Add);
  return b.pad(b.reshape(sums, padded), margins.before, margins.after);
}

// Samples the image once for each tap of each offset group, then multiplies by the weights.
Value deformConv(Builder& b, const NodeView& node) {
  const Value x = widened(node.input(0));
  const Value weights = widened(node.input(1));
  const Value offsets = widened(node.input(2));
  if (x.rank() != 4) unsupported("only images with two spatial axes are implemented");
  checkKernel(node, weights);
  const WindowSpec window = windowOf(node, 2);
  const Dim planes = x.dim(0) * positiveInteger(node, "offset_group");
  const Dims taps = {planes, weights.dim(2), weights.dim(3), offsets.dim(2), offsets.dim(3)};
  const Value shifts = b.reshape(offsets, {planes, taps[1], taps[2], 2, taps[3], taps[4]});
  Values coordinates;
  for (const int axis : {1, 0}) {
    const Value shift = b.pick(shifts, 3, axis);
    const auto steps = [&](int along, int64_t step) {
      return b.cast(positionsAlong(shift, along) * b.fromDim(step), x.dtype());
    };
    coordinates.push_back(steps(1 + axis, window.dilations[axis]) + steps(3 + axis, window.strides[axis]) -
                          static_cast<double>(window.before[axis]) + shift);
  }
  const Value grid = b.reshape(b.stack(coordinates, -1), {planes, taps[1] * taps[2], taps[3] * taps[4], 2});
  const Value images = toChannelsLast(b.reshape(x, {planes, -1, x.dim(2), x.dim(3)}));
  Value samples = fromChannelsLast(
      gridSample(b, images, grid, Interpolation::Linear, GridPadding::Zeros, GridUnits::Pixels));
  if (node.hasInput(4))
    samples = samples * b.reshape(widened(node.input(4)), {planes, 1, grid.dim(1), grid.dim(2)});
  const int64_t groups = positiveInteger(node, "group");
  const Value sums = b.matMul(b.reshape(weights, {groups, weights.dim(0) / groups, -1}),
                              b.reshape(samples, {x.dim(0), groups, -1, grid.dim(2)}));
  const Value y = toChannelsLast(b.reshape(sums, {x.dim(0), weights.dim(0), taps[3], taps[4]}));
  return b.cast(fromChannelsLast(plusInput(y, node, 3)), node.input(0).dtype());
}

}  // namespace

Value withFusedActivation(const NodeView& node, Value y) {
  if (!node.has("activation")) return y;
  const std::string name = node.text("activation");
  std::vector<double> parameters =
      node.has("activation_params") ? node.numbers("activation_params") : std::vector<double>();
  if (std::ssize(parameters) < activationParameterCount(name))
    malformed("{} lacks its parameters", inQuotes(name));
  parameters.resize(2);
  return namedActivation(y, name, parameters[0], parameters[1]);
}

Value convolve(const NodeView& node, Value x, Value weights) {
  checkKernel(node, weights);
  if (weights.rank() != x.rank())
    malformed("the weights {} do not fit an input of rank {}", toString(weights.shape()), x.rank());
  const int64_t groups = node.integer("group");
  if (x.dim(-1).differsFrom(weights.dim(1) * groups)) {
    malformed("{} input channels do not fit the weights {} in {} groups", x.dim(-1).toString(),
              toString(weights.shape()), groups);
  }
  WindowSpec window = windowOf(node, x.rank() - 2);
  if (window.padding != Padding::Explicit && hasKnownPixels(x)) {
    window.size = toInts(Dims(weights.shape().begin() + 2, weights.shape().end()));
    spellOutSamePadding(node, x, window);
    x = withoutNegativePadding(x, window);
  }
  return x.builder().conv(x, spatialAxesFirst(weights), window);
}

void addConvolutions(RuleTable& rules) {
  rules.add("Conv", [](Builder&, const NodeView& node) { return fromChannelsLast(convolveInput(node)); });
  rules.add("ConvTranspose", convTranspose);
  rules.add("CausalConvWithState", causalConv);
  rules.add("Col2Im", columnsToImage);
  rules.add("DeformConv", deformConv);
  rules.add(contribDomain, "FusedConv", fusedConv);
}

}  // namespace opscope::onnx
