#include <algorithm>
#include <cmath>

#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/control/rolled_loop.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/elementwise.h"
#include "formats/tflite/rules/integer_math.h"
#include "formats/tflite/rules/operands.h"
#include "formats/tflite/rules/rules.h"

// Functions of two tensors, and changes of type.
namespace opscope::tflite {
namespace {

using FixedBinary = Value (*)(Builder&, const Quantized&, const Quantized&, const QuantizedResult&);

// Without a fixed-point form, quantized operands go through float.
Rule arithmeticRule(const std::function<Value(Value, Value)>& function, FixedBinary fixed = nullptr) {
  return [=](Builder& b, const NodeView& node) -> Values {
    if (fixed != nullptr && isQuantized(node, 0)) {
      return {fixed(b, quantizedInput(node, 0), quantizedInput(node, 1), resultOf(node))};
    }
    return {finish(node, function(realInput(node, 0), realInput(node, 1)))};
  };
}

Rule arithmeticRule(BinaryKind kind, FixedBinary fixed = nullptr) {
  return arithmeticRule([kind](Value x, Value y) { return x.builder().binary(kind, x, y); }, fixed);
}

Rule sumRule(BinaryKind kind, FixedBinary fixed) {
  return [=, general = arithmeticRule(kind, fixed)](Builder& b, const NodeView& node) -> Values {
    if (!isQuantized(node, 0)) return general(b, node);
    if (quantizedInput(node, 0).scale() == 0 || quantizedInput(node, 1).scale() == 0)
      node.note("TFLite would stop here, as an input's scale is 0; opscope takes that input for zeros");
    if (node.flag("pot_scale_int16")) {
      const Value sum = sumByShifts(kind, quantizedInput(node, 0), quantizedInput(node, 1), resultOf(node));
      if (sum) return {sum};
    }
    return general(b, node);
  };
}

Values lowerPrelu(Builder& b, const NodeView& node) {
  if (node.input(1).dtype() == DType::Int16)
    node.note("TFLite's kernel misreads int16 slopes as int8; opscope takes them as the file has them");
  return arithmeticRule(prelu, fixedPrelu)(b, node);
}

Values lowerSquaredDifference(Builder& b, const NodeView& node) {
  const bool hasKernel = node.input(0).dtype() == DType::Int8;
  return arithmeticRule(squaredDifference, hasKernel ? fixedSquaredDifference : nullptr)(b, node);
}

Values lowerDiv(Builder& b, const NodeView& node) {
  if (!isQuantized(node, 0)) return {finish(node, node.input(0) / node.input(1))};
  const Quotient quotient = fixedDiv(b, quantizedInput(node, 0), quantizedInput(node, 1), resultOf(node));
  noteIfAny(node, quotient.undefined,
            "TFLite's result is undefined where the divisor is 0 or the quotient far below one step; "
            "opscope gives the nearest value there");
  return {quotient.stored};
}

// For the operators that take stored integers as they are.
Rule binaryRule(BinaryKind kind) {
  return [kind](Builder& b, const NodeView& node) {
    return Values{b.binary(kind, node.input(0), node.input(1))};
  };
}

Values lowerAddN(Builder& /*b*/, const NodeView& node) {
  Value sum = realInput(node, 0);
  for (int i = 1; i < node.inputCount(); ++i) sum = sum + realInput(node, i);
  return {finish(node, sum)};
}

Rule compareRule(CompareKind kind) {
  return [kind](Builder& b, const NodeView& node) {
    // TFLite compares quantized values after rounding them to 256ths, but orders int16 as it is stored.
    const bool orders = kind != CompareKind::Equal && kind != CompareKind::NotEqual;
    const auto operand = [&](int index) {
      if (!isQuantized(node, index) || (orders && node.input(index).dtype() == DType::Int16))
        return node.input(index);
      const Quantized x = quantizedInput(node, index);
      return multiplyFixed(b, centered(b, x) * 256, {x.scale()});
    };
    return Values{b.compare(kind, operand(0), operand(1))};
  };
}

Values lowerSelect(Builder& b, const NodeView& node) {
  if (node.op() == "SELECT") return {selectRows(node.input(0), node.input(1), node.input(2))};
  return {b.select(node.input(0), node.input(1), node.input(2))};
}

Values lowerBucketize(Builder& /*b*/, const NodeView& node) {
  return {
      bucketize(node.input(0), node.has("boundaries") ? node.numbers("boundaries") : std::vector<double>())};
}

Values lowerQuantize(Builder& b, const NodeView& node) {
  if (isFloat(node.input(0).dtype())) return {storeReal(b, node.input(0), resultOf(node))};
  return {fixedRescale(b, quantizedInput(node, 0), resultOf(node))};
}

Values lowerDequantize(Builder& /*b*/, const NodeView& node) {
  const Quantized x = quantizedInput(node, 0);
  if (isInteger(x.stored.dtype()) && x.quantization.empty())
    unsupported("its input has no scale that opscope can read");
  return {x.real()};
}

Values lowerFakeQuant(Builder& b, const NodeView& node) {
  const int64_t bits = node.integer("num_bits");
  const auto lowest = static_cast<float>(node.number("min"));
  const auto highest = static_cast<float>(node.number("max"));
  if (node.flag("narrow_range")) unsupported("TFLite itself does not run it with narrow_range");
  if (bits < 2 || bits > 16 || !(lowest < highest))
    malformed("{} bits from {} to {} give no levels", bits, lowest, highest);
  const auto steps = static_cast<float>((1 << bits) - 1);
  const float scale = (highest - lowest) / steps;
  // The range is moved so that 0 is one of the levels.
  const float zeroPoint = std::clamp(std::round(-lowest / scale), 0.0F, steps);
  const float first = -zeroPoint * scale;
  const Value shifted = b.clamp(node.input(0), first, (steps - zeroPoint) * scale) - first;
  return {b.unary(UnaryKind::RoundAway, shifted * (1 / scale)) * scale + first};
}

// Of complex numbers: [..., 2].
Value partsOf(Value z) {
  if (!isComplex(z.dtype())) malformed("it needs complex numbers, not {}", dtypeName(z.dtype()));
  return z.builder().bitcast(z, z.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64);
}

Value magnitude(Value z) {
  Builder& b = z.builder();
  const Value parts = partsOf(z);
  const Value wide = b.cast(parts, DType::Float64);
  return b.cast(b.unary(UnaryKind::Sqrt, b.reduce(ReduceKind::Sum, wide * wide, {-1}, false)), parts.dtype());
}

Rule complexRule(Value (*function)(Value)) {
  return [function](Builder&, const NodeView& node) { return Values{function(node.input(0))}; };
}

void addBinaryRules(RuleTable& rules) {
  using enum BinaryKind;
  rules.add("ADD", sumRule(Add, fixedAdd));
  rules.add("SUB", sumRule(Sub, fixedSub));
  rules.add("MUL", arithmeticRule(Mul, fixedMul));
  rules.add("DIV", lowerDiv);
  rules.add("POW", arithmeticRule(Pow));
  rules.add("PRELU", lowerPrelu);
  rules.add("SQUARED_DIFFERENCE", lowerSquaredDifference);
  rules.add("ATAN2", binaryRule(Atan2));
  rules.add("BITWISE_XOR", binaryRule(Xor));
  rules.add("FLOOR_DIV", binaryRule(FloorDiv));
  rules.add("FLOOR_MOD", binaryRule(FloorMod));
  rules.add({"LOGICAL_AND", "STABLEHLO_AND"}, binaryRule(And));
  rules.add("LOGICAL_OR", binaryRule(Or));
  rules.add({"MAXIMUM", "STABLEHLO_MAXIMUM"}, binaryRule(Max));
  rules.add({"MINIMUM", "STABLEHLO_MINIMUM"}, binaryRule(Min));
  rules.add("RIGHT_SHIFT", binaryRule(ShiftRight));
  rules.add("STABLEHLO_ADD", binaryRule(Add));
  rules.add("STABLEHLO_MULTIPLY", binaryRule(Mul));
  rules.add("STABLEHLO_SHIFT_LEFT", binaryRule(ShiftLeft));
  using enum CompareKind;
  rules.add("EQUAL", compareRule(Equal));
  rules.add("NOT_EQUAL", compareRule(NotEqual));
  rules.add("LESS", compareRule(Less));
  rules.add("LESS_EQUAL", compareRule(LessEqual));
  rules.add("GREATER", compareRule(Greater));
  rules.add("GREATER_EQUAL", compareRule(GreaterEqual));
}

}  // namespace

void addElementwiseRules(RuleTable& rules) {
  addBinaryRules(rules);
  rules.add("REAL", complexRule([](Value z) { return z.builder().pick(partsOf(z), -1, 0); }));
  rules.add("IMAG", complexRule([](Value z) { return z.builder().pick(partsOf(z), -1, 1); }));
  rules.add("COMPLEX_ABS", complexRule(magnitude));
  rules.add("ADD_N", lowerAddN);
  rules.add({"SELECT", "SELECT_V2"}, lowerSelect);
  rules.add("BUCKETIZE", lowerBucketize);
  rules.add("QUANTIZE", lowerQuantize);
  rules.add("DEQUANTIZE", lowerDequantize);
  rules.add("FAKE_QUANT", lowerFakeQuant);
  rules.add("CAST", [](Builder& b, const NodeView& node) {
    // The converter may cast a tensor list that it has made a tensor of, to the type that it has.
    const auto* deposit = node.input(0).as<Deposit>();
    if (deposit != nullptr && deposit->target.type().dtype == outputType(node)) return node.input(0);
    return b.cast(node.input(0), outputType(node));
  });
  rules.add("BITCAST",
            [](Builder& b, const NodeView& node) { return b.bitcast(node.input(0), outputType(node)); });
}

}  // namespace opscope::tflite
