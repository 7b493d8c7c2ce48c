#pragma once

#include <span>

#include "base/error.h"
#include "base/parallel.h"
#include "base/simd.h"
#include "engine/strided_layout.h"

// The CPU's kernels. Each fills a result that the caller has allocated and that is not empty.
namespace opscope::cpu {

using Operands = std::span<const Tensor>;

// Any primitive with one result that is not its operand under another name.
void computeInto(const Primitive& primitive, Operands operands, Tensor& result);

// For elements of any type.
void run(const prim::Random& random, Operands operands, Tensor& result);
void run(const prim::Transpose& transpose, Operands operands, Tensor& result);
void run(const prim::Broadcast& broadcast, Operands operands, Tensor& result);
void run(const prim::Slice& slice, Operands operands, Tensor& result);
void run(const prim::Concat& concat, Operands operands, Tensor& result);
void run(const prim::Pad& pad, Operands operands, Tensor& result);
void run(const prim::Bitcast& bitcast, Operands operands, Tensor& result);
void run(const prim::Gather& gather, Operands operands, Tensor& result);
void run(const prim::GatherElements& gather, Operands operands, Tensor& result);
void run(const prim::GatherND& gather, Operands operands, Tensor& result);
void run(const prim::ScatterElements& scatter, Operands operands, Tensor& result);
void run(const prim::ScatterND& scatter, Operands operands, Tensor& result);
void run(const prim::Reduce& reduce, Operands operands, Tensor& result);
void run(const prim::Cumulative& cumulative, Operands operands, Tensor& result);

// For operands and results of the compute types.
void runWide(const prim::Range& range, Operands operands, Tensor& result);
void runWide(const prim::ArgReduce& reduce, Operands operands, Tensor& result);
void runWide(const prim::Sort& sort, Operands operands, Tensor& result);
void runWide(const prim::MatMul& product, Operands operands, Tensor& result);
void runWide(const prim::Conv& conv, Operands operands, Tensor& result);
void runWide(const prim::ConvTranspose& conv, Operands operands, Tensor& result);
void runWide(const prim::Pool& pool, Operands operands, Tensor& result);
void runWide(const prim::Softmax& softmax, Operands operands, Tensor& result);
void runWide(const prim::Normalize& normalize, Operands operands, Tensor& result);
void runWide(const prim::Resample& resample, Operands operands, Tensor& result);
void runWide(const prim::Fft& fft, Operands operands, Tensor& result);

// These decide the sizes of their results.
std::vector<Tensor> select(const prim::NonZero& nonZero, Operands operands);
std::vector<Tensor> select(const prim::Unique& unique, Operands operands);
std::vector<Tensor> select(const prim::NonMaxSuppression& suppression, Operands operands);

// The innermost two axes of a copy.
struct Plane {
  int64_t rows;
  int64_t columns;
  int64_t sourceRow;  // These four are strides.
  int64_t sourceColumn;
  int64_t targetRow;
  int64_t targetColumn;
};

void copyPlane(size_t elementBytes, const void* source, void* target, const Plane& plane);
// Copies the elements of one walk to those of another over the same sizes.
void copyElements(size_t elementBytes, const void* source, StridedLayout from, void* target,
                  StridedLayout to);
// Copies `count` elements that lie `stride` apart to consecutive places.
void copyRun(size_t elementBytes, const void* source, int64_t stride, void* target, int64_t count);
Tensor transposed(const Tensor& x, const Ints& permutation);
void fill(Tensor& tensor, const Tensor& element);

// As convert, with vector loops and threads.
void castInto(const Tensor& source, Tensor& target);
Tensor widened(const Tensor& x);  // To its compute type.

inline int64_t divideUp(int64_t count, int64_t size) { return (count + size - 1) / size; }

template <class T>
const T* elements(const Tensor& tensor) {
  return static_cast<const T*>(tensor.data());
}

template <class T>
T* mutableElements(Tensor& tensor) {
  return static_cast<T*>(tensor.mutableData());
}

// These call work(T{}) with the C++ type that fits.

template <class Work>
auto withFloatType(DType dtype, const Work& work) {
  if (dtype == DType::Float32) return work(float{});
  if (dtype != DType::Float64) unsupported("expected floats, but the tensor is {}", dtypeName(dtype));
  return work(double{});
}

template <class Work>
auto withComputeType(DType dtype, const Work& work) {
  if (dtype == DType::Int32) return work(int32_t{});
  if (dtype == DType::Int64) return work(int64_t{});
  if (dtype == DType::UInt64) return work(uint64_t{});
  return withFloatType(dtype, work);
}

template <class Work>
auto withElementSize(size_t bytes, const Work& work) {
  if (bytes == 1) return work(uint8_t{});
  if (bytes == 2) return work(uint16_t{});
  if (bytes == 4) return work(uint32_t{});
  if (bytes == 8) return work(uint64_t{});
  return work(std::array<uint64_t, 2>{});
}

// Gives `work` a tensor of the compute type to fill, and rounds that into `result`.
template <class Work>
void withWideResult(Tensor& result, const Work& work) {
  const DType dtype = computeType(result.dtype());
  if (dtype == result.dtype()) return work(result);
  Tensor wide = Tensor::uninitialized(dtype, result.shape());
  work(wide);
  castInto(wide, result);
}

}  // namespace opscope::cpu
