#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/complex_numbers.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/pt2/rules/rules.h"

// Complex numbers, as rotary embeddings use them, and Fourier transforms of real signals.
namespace opscope::pt2 {
namespace {

Value asPairs(Value x) { return x.builder().bitcast(x, partType(x.dtype())); }

Value fromPairs(Value pairs) {
  return complexOf(pairs.builder().pick(pairs, -1, 0), pairs.builder().pick(pairs, -1, 1));
}

// PyTorch's `normalization`: 0 does not scale, 1 divides by the root of the length, and 2 by the length.
Value scaledTransform(Value x, int64_t axis, bool inverse, int64_t normalization) {
  Builder& b = x.builder();
  if (normalization < 0 || normalization > 2) malformed("it has an unknown normalization");
  const Value pairs = asPairs(fourierTransform(x, axis, inverse));
  const double exponent = (inverse ? 1 : 0) - static_cast<double>(normalization) / 2;
  return fromPairs(pairs * b.binary(BinaryKind::Pow, b.fromDim(x.dim(axis), pairs.dtype()), exponent));
}

// The axes and the scaling, from either form of the op.
struct Transform {
  Transform(const Operator& op, bool inverse) : axes(op.ints("dim")) {
    if (axes.empty()) malformed("it has no axis");
    const std::string norm = op.node.text("norm", "backward");
    normalization = op.has("normalization")           ? op.integer("normalization")
                    : norm == "ortho"                 ? 1
                    : (norm == "backward") == inverse ? 2
                                                      : 0;
  }

  Ints axes;
  int64_t normalization;
};

Value firstHalf(Value spectrum, int64_t axis) {
  return spectrum.builder().narrow(spectrum, axis, 0, spectrum.dim(axis) / 2 + 1);
}

Value realTransform(const Operator& op) {
  const Transform transform(op, false);
  Value x = op.has("n") ? fitAxis(op.self(), transform.axes[0], op.size("n")) : op.self();
  for (const int64_t axis : transform.axes) x = scaledTransform(x, axis, false, transform.normalization);
  return !op.has("onesided") || op.flag("onesided") ? firstHalf(x, transform.axes.back()) : x;
}

Value inverseRealTransform(const Operator& op) {
  Builder& b = op.b;
  const Transform transform(op, true);
  Value x = op.self();
  const int64_t last = transform.axes.back();
  const Dim length = op.has("last_dim_size") ? op.size("last_dim_size")
                     : op.has("n")           ? op.size("n")
                                             : (x.dim(last) - 1) * 2;
  for (size_t i = 0; i + 1 < transform.axes.size(); ++i)
    x = scaledTransform(x, transform.axes[i], true, transform.normalization);
  const auto whole = [&](Value part, double sign) {
    const Value half = fitAxis(part, last, length / 2 + 1);
    return b.concat({half, reverseAxes(b.narrow(half, last, 1, (length - 1) / 2), {last}) * sign}, last);
  };
  const ComplexParts parts = partsOf(x);
  return partsOf(scaledTransform(complexOf(whole(parts.real, 1), whole(parts.imaginary, -1)), last, true,
                                 transform.normalization))
      .real;
}

// Its padding is a node of its own.
Value shortTimeTransform(const Operator& op) {
  Builder& b = op.b;
  op.ignore("return_complex");
  const Value x = op.self();
  const Dim size = op.size("n_fft");
  const Dim hop = op.has("hop_length") ? op.size("hop_length") : size / 4;
  const Dim width = op.has("win_length") ? op.size("win_length") : size;
  if (isComplex(x.dtype()) || hop.value() < 1)
    unsupported("only real signals and positive hops are implemented");
  const Value window = op.has("window") ? op.operand("window", x.dtype()) : b.full(x.dtype(), {width}, 1);
  const Value starts = b.iota(DType::Int64, (x.dim(-1) - size) / hop + 1) * b.fromDim(hop);
  const Value frames = b.gather(x, b.unsqueeze(starts, {1}) + b.iota(DType::Int64, size), -1);
  const Value weighted = frames * b.pad(window, {(size - width) / 2}, {size - width - (size - width) / 2});
  const Value spectra = scaledTransform(weighted, -1, false, op.flag("normalized") ? 1 : 0);
  const Value y =
      b.moveAxis(!op.has("onesided") || op.flag("onesided") ? firstHalf(spectra, -1) : spectra, -1, -2);
  return isComplex(op.resultType()) ? y : asPairs(y);
}

}  // namespace

Value multiplyComplex(const Operator& op) {
  const DType dtype = partType(op.resultType());
  const auto parts = [&](std::string_view argument) {
    const ComplexParts own =
        partsOf(op.isTensor(argument) ? op.tensor(argument) : op.operand(argument, dtype));
    return ComplexParts{op.b.cast(own.real, dtype), op.b.cast(own.imaginary, dtype)};
  };
  const ComplexParts x = parts("self");
  const ComplexParts y = parts("other");
  return complexOf(x.real * y.real - x.imaginary * y.imaginary, x.real * y.imaginary + x.imaginary * y.real);
}

void addComplex(const AtenRules& rules) {
  rules.add({"abs", "absolute"}, [](const Operator& op) {
    return isComplex(op.self().dtype()) ? magnitude(op.self()) : op.b.unary(UnaryKind::Abs, op.self());
  });
  rules.add("view_as_real", [](const Operator& op) { return asPairs(op.self()); });
  rules.add("view_as_complex", [](const Operator& op) { return fromPairs(op.self()); });
  rules.add("real", [](const Operator& op) { return partsOf(op.self()).real; });
  rules.add("imag", [](const Operator& op) { return partsOf(op.self()).imaginary; });
  rules.add("complex", [](const Operator& op) { return complexOf(op.tensor("real"), op.tensor("imag")); });
  rules.add("polar", [](const Operator& op) {
    const Value angle = op.tensor("angle");
    return complexOf(op.tensor("abs") * op.b.unary(UnaryKind::Cos, angle),
                     op.tensor("abs") * op.b.unary(UnaryKind::Sin, angle));
  });
  rules.add({"_fft_r2c", "fft_rfft"}, realTransform);
  rules.add({"_fft_c2r", "fft_irfft"}, inverseRealTransform);
  rules.add("stft", shortTimeTransform);
}

}  // namespace opscope::pt2
