#include "formats/lowering/arrays/complex_numbers.h"

namespace opscope {

DType partType(DType complex) { return complex == DType::Complex64 ? DType::Float32 : DType::Float64; }

ComplexParts partsOf(Value x) {
  Builder& b = x.builder();
  if (!isComplex(x.dtype())) return {x, b.full(x.dtype(), x.shape(), 0)};
  const Value pairs = b.bitcast(x, partType(x.dtype()));
  return {b.pick(pairs, -1, 0), b.pick(pairs, -1, 1)};
}

Value complexOf(Value real, Value imaginary) {
  Builder& b = real.builder();
  if (real.dtype() != DType::Float32 && real.dtype() != DType::Float64) {
    malformed("a complex number cannot have {} parts", dtypeName(real.dtype()));
  }
  const Dims shape = broadcastShapes(real.shape(), imaginary.shape());
  return b.bitcast(b.stack({b.broadcast(real, shape), b.broadcast(imaginary, shape)}, -1),
                   real.dtype() == DType::Float32 ? DType::Complex64 : DType::Complex128);
}

// Squares of float32 parts cannot overflow in float64.
Value magnitude(Value x) {
  Builder& b = x.builder();
  const ComplexParts parts = partsOf(x);
  const Value real = b.cast(parts.real, DType::Float64);
  const Value imaginary = b.cast(parts.imaginary, DType::Float64);
  return b.cast(b.unary(UnaryKind::Sqrt, real * real + imaginary * imaginary), parts.real.dtype());
}

Value fourierTransform(Value x, int64_t axis, bool inverse) {
  Builder& b = x.builder();
  const ComplexParts parts = partsOf(b.moveAxis(x, axis, -1));
  const Value pairs = b.fft(b.stack({parts.real, parts.imaginary}, -1), inverse);
  return b.moveAxis(complexOf(b.pick(pairs, -1, 0), b.pick(pairs, -1, 1)), -1, axis);
}

}  // namespace opscope
