#pragma once

#include "engine/cpu/chain_runner.h"
#include "engine/cpu/gemm/byte_gemm.h"
#include "engine/device.h"

namespace opscope::cpu {

// A group whose head is a MatMul or a Conv with no empty operand. The chain runs on each part of the product
// as soon as that is complete.
class ProductKernel {
 public:
  static bool takes(const KernelGroup& group);
  explicit ProductKernel(const KernelGroup& group);

  // As those of a Device.
  Ints packedForm() const;
  Tensor pack(std::span<const Tensor> weights) const;
  void operator()(std::vector<Tensor>& inputs, Tensor& result) const;

 private:
  bool widensWeights() const { return !encoding_ && codeType_ != weightType_; }
  WeightSource sourceOf(std::span<const Tensor> weights, Tensor& widenedCodes) const;
  void multiply(std::span<const Tensor> operands, Tensor& sums, const FinisherMaker& makeFinisher) const;

  std::shared_ptr<const WeightEncoding> encoding_;
  size_t operands_;
  bool isPacked_, transposesX_ = false, chainReadsWeights_;
  DType wide_, weightType_, codeType_;
  std::optional<Gemm> gemm_;  // One of these two.
  std::optional<ByteGemm> byteGemm_;
  std::optional<ChainRunner> chain_;
};

}  // namespace opscope::cpu
