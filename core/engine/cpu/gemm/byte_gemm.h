#pragma once

#include <optional>

#include "engine/cpu/gemm/gemm.h"

namespace opscope::cpu {

// A MatMul or a Conv of integers whose weights are bytes less a zero point for each column, by dot products
// of four bytes. The first operand is Int16. It is shifted into the range of a byte, and the sums are
// corrected for both shifts, so they are exact. A first operand with a wider range takes two passes.
class ByteGemm {
 public:
  ByteGemm(const Primitive& primitive, const Ints& x, const WeightEncoding& weights, const Ints& result);

  Ints packedForm() const;
  // `zeroPoints` is null if the encoding has none.
  Tensor pack(const void* codes, const int16_t* zeroPoints) const;
  void run(const Tensor& x, const Tensor& packed, Tensor& result, const FinisherMaker& makeFinisher) const;

 private:
  // What follows the packed panels.
  struct Corrections {
    int32_t* totals;   // Of each column's weights.
    int32_t* offsets;  // By how much each column's weights exceed its packed bytes.
    int32_t* hasOffsets;
    uint32_t* ones;  // Panels with a 1 for each term, one for each group.
  };

  Corrections correctionsIn(const Tensor& packed) const;
  void packPanel(const void* codes, const int16_t* zeroPoints, const Panel& panel, Tensor& packed) const;
  Tensor bytesOf(const Tensor& x, int lowest, int shift) const;
  void sum(const Tensor& bytes, const Tensor& packed, Gemm::Operands operands, const int32_t* high,
           const FinisherMaker& makeFinisher) const;

  WeightEncoding encoding_;
  int64_t groups_, columns_, pixels_;
  int64_t channels_, words_, taps_;  // The first two for one group, and one tap.
  std::optional<Gemm> gemm_;
  std::optional<Gemm> windowSums_;  // Of x, which the offsets are multiplied by.
};

}  // namespace opscope::cpu
