#pragma once

#include <span>

#include "engine/chain.h"
#include "engine/cuda/dispatch/queue.h"
#include "tensor/statistics.h"

// Chooses kernels and their grids. Every tensor here is a buffer of the GPU. Results are allocated by the
// caller, and neither they nor the operands are empty, except for the parts of a Concat.
namespace opscope::cuda {

inline constexpr int64_t threadsToFillGpu = 1 << 18;

using Operands = std::span<const Tensor>;

// Whether the chain's types and sizes are within what the kernel takes.
bool canRun(const Chain& chain);
void runChain(const Queue& queue, const Chain& chain, Operands sources, const Tensor& result);
// Gives how many of the first elements it has computed: all whole groups, or none if the chain is of another
// kind.
int64_t runFloatChain(const Queue& queue, const Chain& chain, Operands sources, const Tensor& result);
void castInto(const Queue& queue, const Tensor& source, const Tensor& target);

// Copies the elements of one walk to those of another over the same sizes.
void copyElements(const Queue& queue, const Tensor& source, StridedLayout from, const Tensor& target,
                  StridedLayout to);

// For elements of any type.
void run(const Queue& queue, const prim::Concat& concat, Operands operands, const Tensor& result);
void run(const Queue& queue, const prim::Pad& pad, Operands operands, const Tensor& result);
void run(const Queue& queue, const prim::Bitcast& bitcast, Operands operands, const Tensor& result);
void run(const Queue& queue, const prim::Gather& gather, Operands operands, const Tensor& result);
void run(const Queue& queue, const prim::GatherElements& gather, Operands operands, const Tensor& result);
void run(const Queue& queue, const prim::GatherND& gather, Operands operands, const Tensor& result);
void run(const Queue& queue, const prim::ScatterElements& scatter, Operands operands, const Tensor& result);
void run(const Queue& queue, const prim::ScatterND& scatter, Operands operands, const Tensor& result);

// For operands and results of the compute types, except UInt64. `stored` is what the result will be rounded
// to.
struct Wide {
  const Queue& queue;
  Operands operands;
  const Tensor& result;
  DType stored;
};

void runWide(const prim::Range& range, const Wide& call);
void runWide(const prim::Random& random, const Wide& call);
void runWide(const prim::Reduce& reduce, const Wide& call);
void runWide(const prim::ArgReduce& reduce, const Wide& call);
void runWide(const prim::Cumulative& cumulative, const Wide& call);
void runWide(const prim::Softmax& softmax, const Wide& call);
void runWide(const prim::Normalize& normalize, const Wide& call);
void runWide(const prim::Resample& resample, const Wide& call);
void runWide(const prim::MatMul& product, const Wide& call);
void runWide(const prim::Conv& conv, const Wide& call);
void runWide(const prim::ConvTranspose& conv, const Wide& call);
void runWide(const prim::Pool& pool, const Wide& call);

// For a type with arithmetic.
Statistics computeStatistics(const Queue& queue, const Tensor& buffer);
Ints computeHistogram(const Queue& queue, const Tensor& buffer, double lowest, double highest, int count);
Ints findLargest(const Queue& queue, const Tensor& buffer, size_t count);
std::optional<int64_t> findNonFinite(const Queue& queue, const Tensor& buffer, int64_t start);

// These call work(T{}) with the C++ type that fits.

template <class Work>
void withFloatType(DType dtype, const Work& work) {
  if (dtype == DType::Float32) return work(float{});
  work(double{});
}

template <class Work>
void withSignedType(DType dtype, const Work& work) {
  if (dtype == DType::Int32) return work(int32_t{});
  if (dtype == DType::Int64) return work(int64_t{});
  withFloatType(dtype, work);
}

// Signed and unsigned integers of one width have the same wrapping sums and products.
template <class Work>
void withWrappingType(DType dtype, const Work& work) {
  withSignedType(dtype, [&]<class T>(T) { work(math::Wrapping<T>{}); });
}

}  // namespace opscope::cuda
