#include <algorithm>
#include <cmath>

#include "formats/lowering/media/sampling.h"
#include "formats/mslite/rules/kernels.h"

namespace opscope::mslite {
namespace {

Value floorDiv(Builder& b, const NodeView& node, Value byFile) {
  if (isFloat(byFile.dtype())) return byFile;
  const Value quotient = b.cast(node.input(0), byFile.dtype()) / b.cast(node.input(1), byFile.dtype());
  return departure(node, byFile, quotient, "it rounds the quotient of integers toward zero, not down");
}

// The bits of a small integer are those of a float that is all but 0.
Value power(Builder& b, const NodeView& node, Value byFile) {
  if (!node.hasInput(1) || !isFloat(byFile.dtype()) || isFloat(real(node, 1).dtype())) return byFile;
  const Value exponent = node.input(1);
  const bool isOneNumber = exponent.dtype() == DType::Int32 || exponent.size().is(1);
  const Ints exponents = b.ints(b.reshape(exponent, {-1}));
  if (!isOneNumber || !std::ranges::all_of(exponents, [](int64_t n) { return n >= 0 && n < 1 << 23; })) {
    noteDoubt(node, "it reads the bytes of an integer exponent as floats");
    return byFile;
  }
  return departure(node, byFile, b.full(byFile.dtype(), byFile.shape(), 1),
                   "it reads the bytes of an integer exponent as a float, which makes every result 1");
}

Value exponential(Builder& b, const NodeView& node, Value byFile) {
  const double base = node.number("base") == -1 ? std::exp(1.0) : node.number("base");
  const double factor = std::pow(base, node.number("shift"));
  if (factor == 1 && (node.number("scale") != 1 || node.number("base") == -1)) return byFile;
  return departure(node, byFile, b.cast(b.unary(UnaryKind::Exp, real(node, 0)) * factor, byFile.dtype()),
                   "with a shift, or a scale of 1, it computes base ^ shift * exp(x)");
}

Value roundAsRuntime(Builder& b, const NodeView& node, Value byFile) {
  const Value away = b.cast(b.unary(UnaryKind::RoundAway, real(node, 0)), byFile.dtype());
  const Value gap = b.unary(UnaryKind::Abs, away - byFile);
  noteDoubtWhere(node, b.compare(CompareKind::Greater, gap, 0),
                 "it rounds a half to even or away from zero, by the processor and the element's place");
  return byFile;
}

Value logarithm(Builder& b, const NodeView& node, Value byFile) {
  noteDoubtWhere(node, b.compare(CompareKind::LessEqual, real(node, 0), 0),
                 "on x86 it gives finite numbers for the logarithm of 0 or less");
  return byFile;
}

Value activationAsRuntime(Builder& b, const NodeView& node, Value byFile) {
  if (node.text("activation_type") != "SOFTPLUS") return byFile;
  noteDoubtWhere(node, b.compare(CompareKind::Greater, real(node, 0), 88),
                 "in release 2.0 softplus never gives more than 88");
  return byFile;
}

// It takes one axis after the other, and has a sound kernel only for the innermost.
Value reduceAsRuntime(Builder& b, const NodeView& node, Value byFile) {
  if (node.text("mode") != "ReduceMax" || !isFloat(byFile.dtype())) return byFile;
  const Value x = node.input(0);
  Ints axes = toInts(dimsOperand(node, 1, "axes"));
  if (axes.empty()) axes = axisRange(0, x.rank());
  if (node.flag("reduce_to_end")) axes = axisRange(x.axis(axes[0]), x.rank());
  Dims left = x.shape();
  bool meetsOuterAxis = false;
  for (const int64_t axis : axes) {
    meetsOuterAxis = meetsOuterAxis || !product(Dims(left.begin() + x.axis(axis) + 1, left.end())).is(1);
    left[x.axis(axis)] = 1;
  }
  if (!meetsOuterAxis || byFile.size().sameAs(x.size())) return byFile;
  return departure(node, byFile, b.binary(BinaryKind::Max, byFile, std::numeric_limits<float>::min()),
                   "along any axis but the last, its maximum is never less than 0");
}

Value cropAndResizeKernel(Builder& b, const NodeView& node, Value byFile) {
  if (node.text("method") == "LINEAR") return byFile;
  const Value linear =
      cropAndResize(b, real(node, 0), real(node, 1), node.input(2), byFile.dim(1), byFile.dim(2),
                    Interpolation::Linear, node.number("extrapolation_value"));
  return departure(node, byFile, b.cast(linear, byFile.dtype()), "it always interpolates linearly");
}

Value squeezeOrUnsqueeze(Builder& /*b*/, const NodeView& node, Value byFile) {
  Ints axes = toInts(dimsOperand(node, 1, "axis"));
  for (int64_t& axis : axes) axis = normalizeAxis(axis, std::max(byFile.rank(), node.input(0).rank()));
  if (!std::ranges::is_sorted(axes)) noteDoubt(node, "it passes over axes that are not in ascending order");
  return byFile;
}

}  // namespace

const Kernels& plainKernels() {
  static const Kernels kernels = {{"Activation", activationAsRuntime},
                                  {"CropAndResize", cropAndResizeKernel},
                                  {"DivFusion", divisionKernel},
                                  {"ExpFusion", exponential},
                                  {"FloorDiv", floorDiv},
                                  {"Log", logarithm},
                                  {"PowFusion", power},
                                  {"ReduceFusion", reduceAsRuntime},
                                  {"Resize", resizeKernel},
                                  {"Round", roundAsRuntime},
                                  {"Squeeze", squeezeOrUnsqueeze},
                                  {"Unsqueeze", squeezeOrUnsqueeze}};
  return kernels;
}

}  // namespace opscope::mslite
