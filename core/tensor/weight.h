#pragma once

#include <functional>
#include <memory>

#include "tensor/tensor.h"

namespace opscope {

// A tensor that a model stores. Its type is known at once; its elements are read and decoded only by
// `load`, so opening a model costs the same at any size, and a missing data file fails only a run.
class Weight {
 public:
  // `load` may run on any thread, more than once, and may throw Error.
  Weight(DType dtype, Ints shape, std::function<Tensor()> load);
  explicit Weight(const Tensor& tensor);

  // Little-endian elements at `bytes`, a span of `file`.
  static Weight inFile(DType dtype, const Ints& shape, FilePtr file, Bytes bytes);
  // One element that fills the whole shape. It stays that small until someone loads it.
  static Weight repeated(const Tensor& element, const Ints& shape);
  // Data that follows from its type and `seed` alone.
  static Weight seeded(DType dtype, Ints shape, uint64_t seed, std::function<Tensor()> load);

  DType dtype() const { return source_->dtype; }
  const Ints& shape() const { return source_->shape; }
  int64_t size() const { return source_->size; }
  TensorType type() const { return {dtype(), toDims(shape())}; }
  // The scalar of a repeated weight; otherwise not valid().
  const Tensor& repeatedElement() const { return source_->repeated; }
  // What a weight was made from that is in memory already; otherwise not valid().
  const Tensor& heldTensor() const { return source_->held; }
  // Never the same for different data of one type, even after the weight has gone.
  uint64_t serial() const { return source_->serial; }
  // Equal for copies of one weight.
  const void* identity() const { return source_.get(); }

  Tensor load() const;

 private:
  struct Source {
    DType dtype;
    Ints shape;
    int64_t size;
    std::function<Tensor()> load;
    uint64_t serial;
    Tensor repeated;
    Tensor held;
  };

  std::shared_ptr<Source> source_;
};

}  // namespace opscope
