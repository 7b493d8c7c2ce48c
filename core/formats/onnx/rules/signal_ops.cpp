#include <cmath>
#include <numbers>

#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

// The last axis has one entry for a real signal and two for a complex one.
Value asComplex(Value x) {
  if (x.dim(-1).differsFrom(1) && x.dim(-1).differsFrom(2)) {
    malformed("the last axis of a signal must be 1 or 2, but the shape is {}", toString(x.shape()));
  }
  return fitAxis(x, -1, 2);
}

Value firstHalf(Value spectrum) {
  return spectrum.builder().narrow(spectrum, -2, 0, spectrum.dim(-2) / 2 + 1);
}

// The missing half of a real signal's spectrum mirrors the given one, conjugated.
Value inverseOfHalf(Builder& b, Value half, Dim length) {
  half = fitAxis(half, -2, length / 2 + 1);
  const Value conjugate = half * b.constant(Tensor::fromDoubles(half.dtype(), {2}, {1, -1}));
  const Value mirrored = reverseAxes(b.narrow(conjugate, -2, 1, (length - 1) / 2), {-2});
  return b.narrow(b.fft(b.concat({half, mirrored}, -2), true), -1, 0, 1);
}

Value fourier(Builder& b, const NodeView& node) {
  const int axis = node.input(0).axis(node.hasInput(2) ? b.integer(node.input(2))
                                                       : node.integer("axis", node.version() < 20 ? 1 : -2));
  if (axis == node.input(0).rank() - 1) malformed("the last axis holds the real and imaginary parts");
  const bool inverse = node.flag("inverse");
  const bool oneSided = node.flag("onesided");
  return computeWide(node.input(0), [&](Value wide) {
    const Value x = asComplex(b.moveAxis(wide, axis, -2));
    const Dim natural = inverse && oneSided ? (x.dim(-2) - 1) * 2 : x.dim(-2);
    const Dim length = node.hasInput(1) ? b.dims(b.reshape(node.input(1), {1}))[0] : natural;
    if (inverse && oneSided) return b.moveAxis(inverseOfHalf(b, x, length), -2, axis);
    const Value y = b.fft(fitAxis(x, -2, length), inverse);
    return b.moveAxis(oneSided ? firstHalf(y) : y, -2, axis);
  });
}

Value shortTimeFourier(Builder& b, const NodeView& node) {
  const int64_t step = b.integer(node.input(1));
  if (step < 1) malformed("the frame step is {}", step);
  const Dim length = node.hasInput(3) ? b.integer(node.input(3)) : node.input(2).dim(0);
  return computeWide(node.input(0), [&](Value wide) {
    const Value signal =
        wide.rank() == 2 ? b.unsqueeze(wide, {2}) : wide;  // PyTorch leaves the last axis out.
    const Value starts = b.iota(DType::Int64, (signal.dim(1) - length) / step + 1) * b.fromDim(step);
    Value frames = b.gather(signal, b.unsqueeze(starts, {1}) + b.iota(DType::Int64, length), 1);
    if (node.hasInput(2)) frames = frames * b.unsqueeze(widened(node.input(2)), {1});
    const Value spectra = b.fft(asComplex(frames), false);
    return node.flag("onesided") ? firstHalf(spectra) : spectra;
  });
}

// a0 - a1 cos(t) + a2 cos(2t), with t going once round.
Value cosineWindow(Builder& b, const NodeView& node, double a0, double a1, double a2 = 0) {
  const int64_t size = b.integer(node.input(0));
  const double period = static_cast<double>(size) - (node.flag("periodic") ? 0 : 1);
  const Value angle = b.iota(DType::Float64, size) * (2 * std::numbers::pi / period);
  const Value window = a0 - a1 * b.unary(UnaryKind::Cos, angle) + a2 * b.unary(UnaryKind::Cos, angle * 2.0);
  return b.cast(window, elementType(node, "output_datatype"));
}

Value hammingWindow(Builder& b, const NodeView& node) {
  if (node.version() < 29) return cosineWindow(b, node, 25.0 / 46, 21.0 / 46);
  return cosineWindow(b, node, node.number("alpha"), node.number("beta"));
}

// Triangles whose corners are evenly spaced on the mel scale, then moved down to whole bins.
Value melWeightMatrix(Builder& b, const NodeView& node) {
  const int64_t bands = b.integer(node.input(0));
  const int64_t length = b.integer(node.input(1));
  const double low = std::log1p(b.number(node.input(3)) / 700);
  const double step = (std::log1p(b.number(node.input(4)) / 700) - low) / (static_cast<double>(bands) + 2);
  const Value hertz = b.unary(UnaryKind::Expm1, b.iota(DType::Float64, Dim(bands) + 2) * step + low) * 700.0;
  const Value corners =
      b.unary(UnaryKind::Floor, hertz * (static_cast<double>(length) + 1) / b.number(node.input(2)));
  const Value peak = b.narrow(corners, 0, 1, bands);
  const Value bins = b.unsqueeze(b.iota(DType::Float64, length / 2 + 1), {1});
  const auto slopeTo = [&](Value foot) {
    return b.binary(BinaryKind::Max, b.unary(UnaryKind::Abs, foot - peak), 1.0);
  };
  const Value rising = 1.0 - (peak - bins) / slopeTo(b.narrow(corners, 0, 0, bands));
  const Value falling = 1.0 - (bins - peak) / slopeTo(b.narrow(corners, 0, 2, bands));
  return b.cast(relu(b.binary(BinaryKind::Min, rising, falling)), elementType(node, "output_datatype"));
}

}  // namespace

void addSignalOps(RuleTable& rules) {
  rules.add("DFT", fourier);
  rules.add("STFT", shortTimeFourier);
  rules.add("HannWindow", [](Builder& b, const NodeView& node) { return cosineWindow(b, node, 0.5, 0.5); });
  rules.add("BlackmanWindow",
            [](Builder& b, const NodeView& node) { return cosineWindow(b, node, 0.42, 0.5, 0.08); });
  rules.add("HammingWindow", hammingWindow);
  rules.add("MelWeightMatrix", melWeightMatrix);
}

}  // namespace opscope::onnx
