#include "engine/cpu/gemm/product_kernel.h"

#include <algorithm>
#include <utility>

#include "engine/cpu/kernels.h"
#include "tensor/half_floats.h"

namespace opscope::cpu {
namespace {

// Unfused, a narrow float result would be rounded before the chain reads it.
Chain afterRounding(Chain chain, int source, DType from, DType to, int64_t size) {
  const auto reads = static_cast<int>(chain.reads.size());
  const auto found = std::ranges::find(chain.reads, source, &Chain::Read::source);
  const auto head = static_cast<int>(found - chain.reads.begin());
  if (chain.steps.empty()) chain.reads.push_back({source, from, StridedLayout::dense({size})});
  chain.reads[head].dtype = from;
  for (Chain::Link& step : chain.steps) {
    for (int& operand : step.operands)
      operand = operand == head ? reads : operand + (operand >= reads ? 1 : 0);
  }
  chain.steps.insert(chain.steps.begin(), {prim::Cast{}, {head}, to});
  return chain;
}

}  // namespace

bool ProductKernel::takes(const KernelGroup& group) {
  return group.head && holds<prim::MatMul, prim::Conv>(*group.head) && product(group.inputs[0].shape) > 0 &&
         product(group.inputs[1].shape) > 0;
}

ProductKernel::ProductKernel(const KernelGroup& group)
    : encoding_(group.encoding),
      operands_(group.headOperands),
      isPacked_(group.isPacked),
      chainReadsWeights_(std::ranges::any_of(group.chain.reads,
                                             [&](const Chain::Read& read) {
                                               return read.source > 0 &&
                                                      read.source < static_cast<int>(operands_);
                                             })),
      wide_(computeType(group.headType)),
      weightType_(group.inputs[1].dtype) {
  Primitive head = *group.head;
  Ints x = group.inputs[0].shape;
  auto* matMul = std::get_if<prim::MatMul>(&head);
  if (matMul != nullptr) transposesX_ = std::exchange(matMul->transposeA, false);
  if (transposesX_) x = permuted(x, lastTwoSwapped(x.size()));
  const Ints& shape = group.inputs[1].shape;
  const int64_t columns = group.shape.back();
  const bool isDepthwise = matMul == nullptr && !encoding_ && shape[shape.size() - 2] == 1;
  codeType_ = isHalf(weightType_) && !isDepthwise ? weightType_ : wide_;
  if (encoding_ && wide_ == DType::Int32) {
    byteGemm_.emplace(head, x, *encoding_, group.shape);
  } else if (encoding_) {
    gemm_.emplace(head, wide_, tilesFor(wide_), x, *encoding_, group.shape);
  } else {
    const int64_t terms = matMul != nullptr ? x.back() : product(shape) / columns;
    gemm_.emplace(head, wide_, tilesFor(wide_), x,
                  denseEncoding(codeType_, shape, terms, columns, matMul != nullptr && matMul->transposeB),
                  group.shape);
  }
  if (wide_ != group.headType) {
    chain_.emplace(afterRounding(group.chain, static_cast<int>(group.inputs.size()), wide_, group.headType,
                                 product(group.shape)));
  } else if (!group.chain.steps.empty()) {
    chain_.emplace(group.chain);
  }
}

Ints ProductKernel::packedForm() const {
  if (chainReadsWeights_) return {};
  if (byteGemm_) return byteGemm_->packedForm();
  if (gemm_->packs()) return gemm_->packedForm();
  return widensWeights() ? Ints{static_cast<int64_t>(wide_)} : Ints();
}

WeightSource ProductKernel::sourceOf(std::span<const Tensor> weights, Tensor& widenedCodes) const {
  if (widensWeights()) widenedCodes = widened(weights[0]);
  const auto valuesOf = [&](const std::optional<WeightEncoding::Parameter>& parameter) {
    return parameter ? elements<float>(weights[parameter->input - 1]) : nullptr;
  };
  return {nullptr, elements<std::byte>(widensWeights() ? widenedCodes : weights[0]),
          encoding_ ? valuesOf(encoding_->zeroPoints) : nullptr,
          encoding_ ? valuesOf(encoding_->scales) : nullptr};
}

Tensor ProductKernel::pack(std::span<const Tensor> weights) const {
  if (byteGemm_)
    return byteGemm_->pack(weights[0].data(),
                           encoding_->zeroPoints ? elements<int16_t>(weights[1]) : nullptr);
  Tensor wide;
  const WeightSource source = sourceOf(weights, wide);
  return gemm_->packs() ? gemm_->pack(source) : wide;
}

void ProductKernel::multiply(std::span<const Tensor> operands, Tensor& sums,
                             const FinisherMaker& makeFinisher) const {
  const std::span<const Tensor> weights = operands.subspan(1);
  Tensor ownX, ownWeights;
  const Tensor* x = operands.data();
  if (transposesX_) x = &(ownX = transposed(*x, lastTwoSwapped(x->rank())));
  if (const DType dtype = byteGemm_ ? DType::Int16 : wide_; x->dtype() != dtype) {
    Tensor converted = Tensor::uninitialized(dtype, x->shape());
    castInto(*x, converted);
    x = &(ownX = std::move(converted));
  }
  const bool packsNow = !isPacked_ && (byteGemm_ || gemm_->rereadsWeights());
  if (packsNow) ownWeights = pack(weights);
  const Tensor& packed = packsNow ? ownWeights : weights[0];
  if (byteGemm_) return byteGemm_->run(*x, packed, sums, makeFinisher);
  WeightSource source;
  if (isPacked_ || packsNow) {
    (gemm_->packs() ? source.packed : source.codes) = elements<std::byte>(packed);
  } else {
    source = sourceOf(weights, ownWeights);
  }
  gemm_->run({x->data(), source, sums.mutableData()}, makeFinisher);
}

void ProductKernel::operator()(std::vector<Tensor>& inputs, Tensor& result) const {
  if (!chain_) return multiply(std::span(inputs).first(operands_), result, {});
  const HeadResult head(inputs, wide_, result);
  multiply(std::span(inputs).first(operands_), inputs.back(),
           [&] { return chain_->rangeRunner(inputs, result); });
}

}  // namespace opscope::cpu
