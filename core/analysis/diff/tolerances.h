#pragma once

#include "analysis/diff/metrics.h"
#include "analysis/diff/side.h"

namespace opscope {

// Says how far two tensors may differ before that is a divergence and no longer rounding.
class Tolerances {
 public:
  explicit Tolerances(const ComparisonRequest& request);

  Tolerance forPair(const SideTensor& a, const SideTensor& b) const;
  bool chosenByUser() const { return chosen_.has_value(); }
  bool oneSideQuantized() const { return a_ != b_ && std::max(a_, b_) == Precision::Quantized; }
  std::string describe() const;

 private:
  enum class Precision : uint8_t { Full, Half, Quantized };

  static Precision precisionOf(const Model& model);

  std::optional<Tolerance> chosen_;
  Precision a_;
  Precision b_;
};

}  // namespace opscope
