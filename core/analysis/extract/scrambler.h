#pragma once

#include "formats/part_writer.h"

namespace opscope {

// Draws each tensor anew with about its old mean and spread and inside its old range, so that variances stay
// positive and activations keep their size.
class SeededScrambler : public Scrambler {
 public:
  explicit SeededScrambler(uint64_t seed) : seed_(seed << 32) {}

  bool replaces(DType dtype, int64_t count, bool quantized) const override;
  Tensor scrambled(const Tensor& weights) override;

  int64_t count() const { return count_; }  // Of the tensors so far.

  // Pads, scales and regions of interest are no longer than this.
  static constexpr int64_t longestSetting = 8;

 private:
  uint64_t seed_;
  int64_t count_ = 0;
};

}  // namespace opscope
