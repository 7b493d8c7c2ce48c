#include <cmath>

#include "base/text.h"
#include "formats/tensorflow/rules/operands.h"

// TensorFlow describes a quantization by the real range that the integers cover. The steps below keep its
// order of operations, since a value on the edge between two levels hangs on the last bit.
namespace opscope::tensorflow {
namespace {

struct Levels {
  double lowest;
  double highest;

  double steps() const { return highest - lowest; }
};

struct RealRange {
  Value lowest;
  Value highest;

  Value width() const { return highest - lowest; }
};

Value apply(UnaryKind kind, Value x) { return x.builder().unary(kind, x); }
Value larger(Value a, Value b) { return a.builder().binary(BinaryKind::Max, a, b); }
Value smaller(Value a, Value b) { return a.builder().binary(BinaryKind::Min, a, b); }
Value clamped(Value x, const RealRange& range) { return larger(smaller(x, range.highest), range.lowest); }
Value roundHalfUp(Value x) { return apply(UnaryKind::Floor, x + 0.5); }

Levels levelsOfBits(int64_t bits, bool isSigned, bool narrow) {
  if (bits < 1 || bits > 62) malformed("num_bits is {}", bits);
  const double count = std::ldexp(1, static_cast<int>(bits));
  const double lowest = isSigned ? -count / 2 : 0;
  return {lowest + (narrow ? 1 : 0), lowest + count - 1};
}

Levels levelsOfType(DType dtype, bool narrow) {
  if (!isInteger(dtype)) malformed("{} is not a quantized type", dtypeName(dtype));
  return {lowestValue(dtype) + (narrow ? 1 : 0), highestValue(dtype)};
}

// Inputs 1 and 2, shaped to broadcast along the "axis" attribute; -1 means the whole tensor.
RealRange givenRange(const NodeView& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis", -1);
  const auto shaped = [&](Value bound) {
    return axis == -1 ? x.builder().reshape(bound, {}) : alongAxis(bound, x, axis);
  };
  return {shaped(node.input(1)), shaped(node.input(2))};
}

// The range is first moved so that 0 is a level. An empty range gives zeros.
Value lowerFakeQuant(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const RealRange range =
      node.hasInput(1) ? RealRange{node.input(1), node.input(2)}
                       : RealRange{b.scalarLike(x, node.number("min")), b.scalarLike(x, node.number("max"))};
  const Levels levels = levelsOfBits(node.integer("num_bits"), false, node.flag("narrow_range"));
  const Value scale = range.width() / levels.steps();
  const Value inverse = levels.steps() / range.width();
  const Value zero = apply(UnaryKind::RoundAway,
                           b.clamp(levels.lowest - range.lowest / scale, levels.lowest, levels.highest));
  const RealRange nudged{(levels.lowest - zero) * scale, (levels.highest - zero) * scale};

  const Value shifted = clamped(x, nudged) - nudged.lowest;
  const Value steps = node.op() == "FakeQuantWithMinMaxVars" ? shifted / scale : shifted * inverse;
  const Value result = roundHalfUp(steps - roundHalfUp(-nudged.lowest * inverse)) * scale;
  const Value extent = larger(apply(UnaryKind::Abs, range.lowest), apply(UnaryKind::Abs, range.highest));
  return b.select(b.compare(CompareKind::Equal, extent, 0.0), b.scalarLike(x, 0), result);
}

// The largest factor that keeps the range within the levels, with 0 at level 0.
struct SymmetricScale {
  Value factor;
  Value inverse;
};

SymmetricScale symmetricScale(const RealRange& range, const Levels& levels) {
  Builder& b = range.lowest.builder();
  const auto limit = [&](double level, Value bound) {
    return b.select(b.compare(CompareKind::Greater, bound * level, 0.0), level / bound,
                    b.scalarLike(bound, highestValue(bound.dtype())));
  };
  const Value byLowest = limit(levels.lowest, range.lowest);
  const Value byHighest = limit(levels.highest, range.highest);
  return {smaller(byLowest, byHighest),
          b.select(b.compare(CompareKind::Less, byLowest, byHighest), range.lowest / levels.lowest,
                   range.highest / levels.highest)};
}

RealRange observedRange(Builder& b, Value x, int64_t axis) {
  Ints axes = axisRange(0, x.rank());
  if (axis != -1) std::erase(axes, x.axis(axis));
  return {b.reduce(ReduceKind::Min, x, axes, true), b.reduce(ReduceKind::Max, x, axes, true)};
}

Value lowerQuantizeAndDequantize(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const bool isSigned = node.flag("signed_input");
  const Levels levels = levelsOfBits(node.hasInput(3) ? b.integer(node.input(3)) : node.integer("num_bits"),
                                     isSigned, node.flag("narrow_range") && isSigned);
  const bool given = node.flag("range_given");
  if (!given) node.ignoreInputs({1, 2});
  const SymmetricScale scale =
      symmetricScale(given ? givenRange(node) : observedRange(b, x, node.integer("axis")), levels);
  const Value bounded =
      given ? clamped(x, {scale.inverse * levels.lowest, scale.inverse * levels.highest}) : x;
  const Value steps = bounded * scale.factor;
  const bool halfUp = node.text("round_mode", "HALF_TO_EVEN") == "HALF_UP";
  return (halfUp ? roundHalfUp(steps) : apply(UnaryKind::RoundEven, steps)) * scale.inverse;
}

enum class Mode : uint8_t { MinCombined, MinFirst, Scaled };

Mode modeOf(const NodeView& node) {
  const std::string mode = node.text("mode");
  if (mode == "MIN_COMBINED") return Mode::MinCombined;
  if (mode == "MIN_FIRST") return Mode::MinFirst;
  if (mode == "SCALED") return Mode::Scaled;
  malformed("the mode {} is unknown", inQuotes(mode));
}

// The range is widened to hold 0, and so that it is not empty.
RealRange quantizationRange(Builder& b, const NodeView& node) {
  const RealRange given = givenRange(node);
  const Value lowest = b.binary(BinaryKind::Min, given.lowest, 0.0);
  const Value extent = larger(apply(UnaryKind::Abs, given.lowest), apply(UnaryKind::Abs, given.highest));
  const Value leastWidth = b.binary(BinaryKind::Max, extent, 1.0) * node.number("ensure_minimum_range");
  return {lowest, apply(UnaryKind::Relu, larger(given.highest, lowest + leastWidth))};
}

Values lowerQuantize(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const DType dtype = node.dtype("T");
  const Mode mode = modeOf(node);
  const Levels levels = levelsOfType(dtype, node.flag("narrow_range") && mode == Mode::Scaled);
  RealRange range = quantizationRange(b, node);
  const Value factor =
      mode == Mode::Scaled ? symmetricScale(range, levels).factor : levels.steps() / range.width();
  Value steps;
  if (mode == Mode::Scaled) {
    range = {levels.lowest / factor, levels.highest / factor};
    const bool toEven = node.text("round_mode") == "HALF_TO_EVEN";
    steps = apply(toEven ? UnaryKind::RoundEven : UnaryKind::RoundAway, clamped(x, range) * factor);
  } else if (mode == Mode::MinFirst) {
    steps = apply(UnaryKind::RoundAway, x * factor) -
            (apply(UnaryKind::RoundAway, range.lowest * factor) - levels.lowest);
  } else {
    steps = apply(UnaryKind::RoundAway, (clamped(x, range) - range.lowest) * factor + levels.lowest);
  }
  const Dims rangeShape = node.integer("axis") == -1 ? Dims{} : Dims{range.lowest.size()};
  return {b.cast(b.clamp(steps, levels.lowest, levels.highest), dtype), b.reshape(range.lowest, rangeShape),
          b.reshape(range.highest, rangeShape)};
}

Value dequantized(Builder& b, const NodeView& node) {
  const Mode mode = modeOf(node);
  const DType dtype = node.input(0).dtype();
  const Levels levels = levelsOfType(dtype, node.flag("narrow_range") && mode == Mode::Scaled);
  const RealRange range = givenRange(node);
  const Value x = b.cast(node.input(0), DType::Float32);
  if (mode == Mode::Scaled) {
    const Value byHighest = range.highest / levels.highest;
    return x * (isSignedInteger(dtype) ? larger(range.lowest / levels.lowest, byHighest) : byHighest);
  }
  const Value scale = range.width() / levels.steps();
  if (mode == Mode::MinCombined) return (x - levels.lowest) * scale + range.lowest;
  const Value start = b.select(b.compare(CompareKind::Equal, scale, 0.0), range.lowest,
                               apply(UnaryKind::RoundAway, range.lowest / scale) * scale);
  return (start - scale * levels.lowest) + x * scale;
}

}  // namespace

void addQuantizationRules(RuleTable& rules) {
  rules.add({"FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"},
            lowerFakeQuant);
  rules.add({"QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4"},
            lowerQuantizeAndDequantize);
  rules.add("QuantizeV2", lowerQuantize);
  rules.add("Dequantize", [](Builder& b, const NodeView& node) {
    return b.cast(dequantized(b, node), node.dtype("dtype"));
  });
}

}  // namespace opscope::tensorflow
