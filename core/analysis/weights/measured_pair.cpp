#include "analysis/weights/measured_pair.h"

#include <algorithm>
#include <cmath>

#include "analysis/weights/rounding.h"
#include "base/error.h"
#include "tensor/block_codec.h"
#include "tensor/statistics.h"

namespace opscope {
namespace {

std::string describeTypes(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype()
             ? ""
             : fmt::format(", and {} became {}", dtypeName(a.dtype()), dtypeName(b.dtype()));
}

bool findRounding(const Tensor& a, const Tensor& b, MeasuredWeights& measured) {
  const auto isRounded = [&](bool inB, DType type, bool isHidden) {
    if (!isRoundingOf(inB ? a : b, inB ? b : a, type)) return false;
    const bool isNoise = type == DType::Float32;
    measured.change = {WeightChange::Kind::Rounded, type,
                       isNoise ? "within float32's rounding" + describeTypes(a, b)
                               : fmt::format("rounded to {}{}", dtypeName(type), inB ? "" : " in A")};
    measured.isRoundingHidden = isHidden;
    if (isHidden) {
      constexpr double fewestForProof = 64;
      const Statistics figures = computeStatistics(inB ? b : a);
      measured.provesRounding =
          measured.pair.total.changed * static_cast<double>(a.size()) >= fewestForProof &&
          figures.std > allowanceOf(Precision::BFloat16).output * std::abs(figures.mean);
    }
    return true;
  };
  if (isRounded(true, DType::Float32, false)) return true;
  const Precision ofA = precisionOf(a.dtype()), ofB = precisionOf(b.dtype());
  if (ofA != ofB && isRounded(ofB > ofA, ofB > ofA ? b.dtype() : a.dtype(), false)) return true;
  for (const bool inB : {true, false}) {
    if ((inB ? ofB : ofA) != Precision::Full) continue;
    if (isRounded(inB, DType::BFloat16, true) || isRounded(inB, DType::Float16, true)) return true;
  }
  return false;
}

std::string describeChange(const Tensor& a, const Tensor& b, const Difference& figures) {
  if (figures.error == HUGE_VAL) {
    const Statistics inA = computeStatistics(a), inB = computeStatistics(b);
    const bool isInB = inB.nan + inB.inf >= inA.nan + inA.inf;
    const Statistics &worse = isInB ? inB : inA, &other = isInB ? inA : inB;
    const DType type = (isInB ? b : a).dtype();
    if (std::max(-other.min, other.max) > highestValue(type))
      return fmt::format("overflows {}{}", dtypeName(type), isInB ? "" : " in A");
    if (worse.nan + worse.inf > 0)
      return fmt::format("has {} in {}", worse.nan > 0 ? "NaN" : "Inf", isInB ? "B" : "A");
  }
  return "changed" + describeTypes(a, b);
}

}  // namespace

MeasuredWeights measureWeights(const Tensor& a, const Tensor& b, const Policy& policy) {
  MeasuredWeights measured = {.isLabel = !isFloat(a.dtype()) && !isFloat(b.dtype())};
  Difference& figures = measured.pair.total;
  if (a.shape() != b.shape()) {
    figures = {.signal = 1, .error = HUGE_VAL, .largest = HUGE_VAL, .cosine = NAN};
    measured.change = {WeightChange::Kind::Reshaped, DType::Unknown,
                       fmt::format("the shape {} became {}{}", toString(a.shape()), toString(b.shape()),
                                   describeTypes(a, b))};
    return measured;
  }
  figures = measureDifference(a, b, policy.elements());
  if (figures.count == 0 && figures.bothNan > 0 && computeStatistics(a).nan == a.size())
    unsupported("both hold nothing but NaN");
  if (figures.changed == 0 && haveEqualValues(a, b)) {
    measured.change = {a.dtype() == b.dtype() ? WeightChange::Kind::Equal : WeightChange::Kind::Retyped,
                       DType::Unknown, "equal" + describeTypes(a, b)};
  } else if (!isFloat(a.dtype()) || !isFloat(b.dtype()) || !findRounding(a, b, measured)) {
    measured.change = {WeightChange::Kind::Changed, DType::Unknown, describeChange(a, b, figures)};
  }
  return measured;
}

void findQuantizing(const Weight& a, const Weight& b, const Tensor& valuesOfA, MeasuredWeights& measured) {
  if (measured.change.kind != WeightChange::Kind::Changed || a.codec() == b.codec()) return;
  const auto stepOf = [](const Weight& weight) {  // As a share of the range of a block.
    return weight.codec() != nullptr ? std::ldexp(1.0, -weight.codec()->bits) : 0;
  };
  // The error is largest, beside the signal, where one outlier sets the step of each block of 32 values. A
  // single value may be clipped too.
  constexpr double mostStepsOfError = 3.3, mostStepsOfValue = 3;
  const double step = stepOf(a) + stepOf(b);
  const Difference& figures = measured.pair.total;
  const Statistics values = computeStatistics(valuesOfA);
  const double range = 2 * std::max(-values.min, values.max);
  const bool isExplained = figures.error > 0 && figures.relative() <= mostStepsOfError * step &&
                           figures.largest <= mostStepsOfValue * step * range;
  if (!isExplained) {
    measured.change.text += ", past what its blocks explain";
    return;
  }
  const bool isInB = stepOf(b) >= stepOf(a);
  const BlockCodec* codec = (isInB ? b : a).codec();
  measured.change = {WeightChange::Kind::Rounded, DType::Unknown,
                     fmt::format("quantized to {}{}", codec->name, isInB ? "" : " in A"), codec};
}

}  // namespace opscope
