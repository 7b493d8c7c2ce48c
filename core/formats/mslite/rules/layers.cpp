#include <algorithm>

#include "base/text.h"
#include "formats/lowering/layers/windows.h"
#include "formats/mslite/rules/kernels.h"
#include "formats/mslite/rules/rules.h"

// Convolution and pooling take NHWC data, whatever their format attribute says.
namespace opscope::mslite {
namespace {

// Integers without parameters would be summed as if they were the real numbers.
Value floatInput(const NodeView& node, int index) {
  const Value x = real(node, index);
  if (!isFloat(x.dtype()))
    malformed("input {} is {} but has no quantization parameters", index, dtypeName(x.dtype()));
  return x;
}

Value withBias(Value x, const NodeView& node) {
  const Value bias = optionalReal(node, 2);
  return bias ? x + bias : x;
}

// Fixed point needs a bias that is an integer too.
std::optional<QuantizedResult> fixedPointLayer(const NodeView& node) {
  if (node.hasInput(2) && node.inputInfo(2).declared.dtype != DType::Int32) return std::nullopt;
  return fixedPointResult(node);
}

// Height and width. The old set has an attribute for each.
Ints pairAttribute(const NodeView& node, std::string_view newName, const std::string& oldStem) {
  if (inOldSet(node)) return {node.integer(oldStem + "H", 0), node.integer(oldStem + "W", 0)};
  Ints pair = node.ints(newName, {0, 0});
  if (pair.size() != 2) unsupported("its {} has {} entries, not 2", newName, pair.size());
  return pair;
}

// A step that is left out reads as 0.
Ints steps(const NodeView& node, std::string_view newName, const std::string& oldStem) {
  Ints pair = pairAttribute(node, newName, oldStem);
  std::replace(pair.begin(), pair.end(), 0, 1);
  return pair;
}

std::string padMode(const NodeView& node) { return node.text(spelled(node, "pad_mode", "padMode")); }

void readPadding(WindowSpec& window, const NodeView& node, std::string_view listName) {
  const std::string mode = padMode(node);
  if (mode == "SAME" || mode == "SAME_UPPER") {
    window.padding = Padding::SameUpper;
  } else if (mode == "SAME_LOWER") {
    window.padding = Padding::SameLower;
  } else if (mode != "VALID" && mode != "PAD" && mode != "NOTSET" && mode != "CAFFE") {
    unsupported("its pad mode {} is not known", inQuotes(mode));
  }
  // Converters fill these in for SAME too.
  node.ignore({listName, "padUp", "padDown", "padLeft", "padRight"});
  if (window.padding != Padding::Explicit) return;
  Ints pads = inOldSet(node) ? Ints{node.integer("padUp"), node.integer("padDown"), node.integer("padLeft"),
                                    node.integer("padRight")}
                             : node.ints(listName, {});
  if (pads.empty()) pads.resize(4);
  if (pads.size() != 4) unsupported("its padding has {} entries, not 4", pads.size());
  window.before = {pads[0], pads[2]};
  window.after = {pads[1], pads[3]};
}

WindowSpec convolutionWindow(const NodeView& node) {
  WindowSpec window{.strides = steps(node, "stride", "stride"),
                    .dilations = steps(node, "dilation", "dilate")};
  readPadding(window, node, "pad_list");
  if (padMode(node) != "VALID" || (window.before == Ints{0, 0} && window.after == Ints{0, 0})) return window;
  if (node.op() == "Conv2DFusion") {
    noteDeparture(node, "it pads by pad_list although the mode is VALID");
  } else {
    window.before = window.after = {0, 0};
  }
  return window;
}

// From the file's order of a weight's axes to the engine's. The kernel's size guards against a wrong layout.
Ints weightOrder(const NodeView& node) {
  const Value weights = node.input(1);
  if (weights.rank() != 4) malformed("its weights have the shape {}", toString(weights.shape()));
  Ints order = node.has("weight_layout") ? Ints{2, 3, 1, 0} : Ints{1, 2, 3, 0};
  const Ints kernel = pairAttribute(node, "kernel_size", "kernel");
  for (size_t i = 0; i < 2; ++i) {
    if (kernel[i] > 0 && weights.dim(order[i]).differsFrom(kernel[i])) {
      malformed("its weights {} do not hold a kernel of {}", toString(weights.shape()), toString(kernel));
    }
  }
  return order;
}

bool isDepthwiseOp(const NodeView& node) { return node.op().ends_with("DepthwiseConv2D"); }

Value lowerConvolution(Builder& b, const NodeView& node) {
  const WindowSpec window = convolutionWindow(node);
  const Ints order = weightOrder(node);
  const Dim channels = node.input(0).dim(-1);
  const Dim groups = isDepthwiseOp(node) ? channels : Dim(node.integer("group"));
  if (!groups.is(0) && channels.differsFrom(groups * node.input(1).dim(order[2]))) {
    malformed("its weights {} do not fit {} channels in {} groups", toString(node.input(1).shape()),
              channels.toString(), groups.toString());
  }
  if (const std::optional<QuantizedResult> result = fixedPointLayer(node)) {
    return fixedConv(b, quantizedInput(node, 0), quantizedInput(node, 1).transposed(order),
                     node.optionalInput(2), window, *result);
  }
  return withBias(b.conv(floatInput(node, 0), b.transpose(floatInput(node, 1), order), window), node);
}

// A convolution with minus the absolute difference in place of the product.
Value lowerAdder(Builder& b, const NodeView& node) {
  if (node.integer("group") > 1) unsupported("it has groups");
  const Value weights = b.transpose(floatInput(node, 1), weightOrder(node));
  const Dim taps = weights.dim(0) * weights.dim(1) * weights.dim(2);
  if (!inOldSet(node) && !taps.is(1))
    noteDoubt(node, "on x86 and 32-bit ARM it mixes up the elements of a window");
  // Convolving with the identity lays each window out along the channels.
  const Value places = b.iota(DType::Int64, taps);
  const Value identity =
      b.cast(b.compare(CompareKind::Equal, b.unsqueeze(places, {1}), places), DType::Float32);
  const Value windows =
      b.conv(floatInput(node, 0), b.reshape(identity, {weights.dim(0), weights.dim(1), weights.dim(2), taps}),
             convolutionWindow(node));
  const Value gaps = b.unsqueeze(windows, {4}) - b.reshape(weights, {taps, weights.dim(3)});
  return withBias(-b.reduce(ReduceKind::Sum, b.unary(UnaryKind::Abs, gaps), {3}, false), node);
}

Value lowerTransposedConvolution(Builder& b, const NodeView& node) {
  const Value x = floatInput(node, 0);
  Value weights = b.transpose(floatInput(node, 1), weightOrder(node));
  const int64_t groups =
      isDepthwiseOp(node) ? weights.dim(3).value() : std::max<int64_t>(node.integer("group"), 1);
  if (groups > 1) {
    if ((weights.dim(2) * weights.dim(3)).differsFrom(groups)) {
      unsupported("a transposed convolution must have one group, or one for each channel");
    }
    weights = b.reshape(weights, {weights.dim(0), weights.dim(1), 1, groups});
  }
  WindowSpec window = convolutionWindow(node);
  const Ints extra = pairAttribute(node, "output_paddings", "outputPadding");
  const bool same = window.padding != Padding::Explicit;
  window.padding = Padding::Explicit;
  window.before.resize(2);
  window.after.resize(2);
  for (int i = 0; i < 2; ++i) {
    if (same) {
      sharePadding(window, i,
                   (windowOverhang(window, i, weights.dim(i), 1, window.strides[i]) - extra[i]).value());
      continue;
    }
    if (!inOldSet(node) && padMode(node) == "VALID" && window.dilations[i] > 1) {
      window.after[i] = ((weights.dim(i) - 1) * (window.dilations[i] - 1)).value();
      noteDeparture(node, "in the mode VALID it sizes the result as if there were no dilation");
    }
    window.after[i] = (Dim(window.after[i]) - extra[i]).value();
  }
  return withBias(b.convTranspose(x, weights, window, groups), node);
}

// The runtime rounds up without asking whether the last window holds any input, and never gives less than one
// window. Padding is not counted, so more of it at the end has the same effect.
void extendForOverhang(WindowSpec& window, Value x, bool roundUp) {
  for (int i = 0; i < 2; ++i) {
    const Dim slack = x.dim(i + 1) + window.before[i] + window.after[i] - window.size[i];
    if (!slack.isInteger()) {
      window.ceilMode = roundUp;
    } else if (slack.value() < 0) {
      window.after[i] = (window.after[i] - slack).value();
    } else if (roundUp) {
      const Dim lastStart = ceilDiv(slack, window.strides[i]) * window.strides[i];
      if ((lastStart - window.before[i]).value() >= x.dim(i + 1).value()) {
        unsupported("its last window lies outside the input, where the runtime's result is undefined");
      }
      window.ceilMode = true;
    }
  }
}

// The mean is rounded to the input's steps, halves up, before it is given the result's.
Value int8Pool(Builder& b, const NodeView& node, PoolKind kind, const WindowSpec& window) {
  const Value stored = b.cast(node.input(0), DType::Float32);
  Value steps = b.pool(kind, stored, window);
  if (kind == PoolKind::Average) {
    constexpr double pastRounding = 1e-4;  // The mean's own error must not take a half down.
    steps = b.unary(UnaryKind::Floor, steps + (0.5 + pastRounding));
  }
  if (kind == PoolKind::Average && product(window.size) > 128) {
    // Channels that fill a vector are summed from -128 up, and the others as they are.
    const Value terms = stored.dim(3).isInteger() && stored.dim(3).value() < 8 ? stored : stored + 128;
    const Value largest = b.binary(BinaryKind::Max, b.pool(PoolKind::Sum, terms, window),
                                   -b.pool(PoolKind::Sum, stored, window) - 1);
    noteDoubtWhere(node, b.compare(CompareKind::Greater, largest, 32767),
                   "its int8 average sums a window in 16 bits, which this one overflows");
  }
  const Value result = dequantize(b, b.cast(steps, DType::Int8), node.inputInfo(0).quantization);
  noteDoubtWhereItWraps(node, result);
  return result;
}

Value lowerPooling(Builder& b, const NodeView& node) {
  const bool maximum =
      inOldSet(node) ? node.text("poolingMode") == "MAX_POOLING" : node.op() == "MaxPoolFusion";
  const PoolKind kind = maximum ? PoolKind::Max : PoolKind::Average;
  const std::optional<QuantizedResult> result = fixedPointResult(node);
  const Value x = node.input(0);
  if (x.rank() != 4) unsupported("its input has the shape {}, not four axes", toString(x.shape()));
  WindowSpec window;
  if (node.flag("global")) {
    node.ignore({"kernel_size", "strides", "pad", "pad_mode", "round_mode", "windowH", "windowW", "strideH",
                 "strideW", "padMode", "padUp", "padDown", "padLeft", "padRight", "roundMode", "avgMode"});
    if (!result) return b.reduce(maximum ? ReduceKind::Max : ReduceKind::Mean, real(node, 0), {1, 2}, true);
    window.size = {x.dim(1).value(), x.dim(2).value()};
  } else {
    window = {.size = pairAttribute(node, "kernel_size", "window"),
              .strides = steps(node, "strides", "stride")};
    readPadding(window, node, "pad");
    const bool roundUp = node.text(spelled(node, "round_mode", "roundMode")) == "CEIL";
    if (window.padding == Padding::Explicit) extendForOverhang(window, x, roundUp);
  }
  if (node.integer("avgMode", 0) == 1 && !maximum) {
    return b.pool(PoolKind::Sum, floatInput(node, 0), window) / static_cast<double>(product(window.size));
  }
  if (runsInInt8(node)) return int8Pool(b, node, kind, window);
  return result ? fixedPool(b, kind, quantizedInput(node, 0), window, *result)
                : b.pool(kind, floatInput(node, 0), window);
}

Value lowerFullConnection(Builder& b, const NodeView& node) {
  const Value weights = node.input(1);
  if (weights.rank() != 2) malformed("its weights have the shape {}", toString(weights.shape()));
  const Value x = node.input(0);
  Dims rows = {-1, weights.dim(1)};
  const int64_t axis = node.integer("axis");
  if (node.flag(spelled(node, "use_axis", "useAxis"))) {
    if (axis < 1 || axis > x.rank())
      malformed("its axis {} does not fit the shape {}", axis, toString(x.shape()));
    rows.assign(x.shape().begin(), x.shape().begin() + axis);
    rows.push_back(weights.dim(1));
  }
  if (const std::optional<QuantizedResult> result = fixedPointLayer(node)) {
    return fixedMatMul(b, {b.reshape(x, rows), node.inputInfo(0).quantization}, quantizedInput(node, 1),
                       node.optionalInput(2), false, true, *result);
  }
  return withBias(b.matMul(b.reshape(floatInput(node, 0), rows), floatInput(node, 1), false, true), node);
}

Value lowerMatMul(Builder& b, const NodeView& node) {
  const bool transposeA = node.flag(spelled(node, "transpose_a", "transposeA"));
  const bool transposeB = node.flag(spelled(node, "transpose_b", "transposeB"));
  if (const std::optional<QuantizedResult> result = fixedPointLayer(node)) {
    return fixedMatMul(b, quantizedInput(node, 0), quantizedInput(node, 1), node.optionalInput(2), transposeA,
                       transposeB, *result);
  }
  return withBias(b.matMul(floatInput(node, 0), floatInput(node, 1), transposeA, transposeB), node);
}

// Along the last axis, whatever the old set's axis attribute says.
Value lowerBiasAdd(Builder& /*b*/, const NodeView& node) { return real(node, 0) + real(node, 1); }

Value lowerScale(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  const int64_t axis = node.integer("axis");
  const auto aligned = [&](Value factor) {
    if (factor.size().is(1)) return b.reshape(factor, {});
    const int following = x.rank() - x.axis(axis) - factor.rank();
    if (following < 0) malformed("the shape {} does not fit its axis", toString(factor.shape()));
    return b.unsqueeze(factor, axisRange(factor.rank(), factor.rank() + following));
  };
  const Value scaled = x * aligned(real(node, 1));
  const Value offset = optionalReal(node, 2);
  const Value result = offset ? scaled + aligned(offset) : scaled;
  if (!runsInInt8(node) || node.node().fusedActivation.empty()) return result;
  const std::string activation = node.text("activation_type");
  const auto stored = [&](Value y) { return quantize(b, y, node.outputInfo(0).quantization, DType::Int8); };
  return departure(node, stored(plainActivation(result, activation)),
                   b.clamp(stored(result), 0, activation == "RELU6" ? 6 : 127),
                   "it applies the activation to the stored integers, not to what they stand for");
}

}  // namespace

void addLayerRules(RuleTable& rules) {
  rules.add({"Conv2DFusion", "Conv2D", "DepthwiseConv2D"}, onReals(lowerConvolution));
  rules.add({"AdderFusion", "Adder"}, onReals(lowerAdder));
  rules.add({"Conv2dTransposeFusion", "DeConv2D", "DeDepthwiseConv2D"}, onReals(lowerTransposedConvolution));
  rules.add({"MaxPoolFusion", "AvgPoolFusion", "Pooling"}, onReals(lowerPooling));
  rules.add("FullConnection", onReals(lowerFullConnection));
  rules.add({"MatMulFusion", "MatMul"}, onReals(lowerMatMul));
  rules.add("BiasAdd", onReals(lowerBiasAdd));
  rules.add({"ScaleFusion", "Scale"}, onReals(lowerScale));
}

}  // namespace opscope::mslite
