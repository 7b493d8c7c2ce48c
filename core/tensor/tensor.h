#pragma once

#include <cassert>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "tensor/tensor_type.h"

namespace opscope {

// A dense, row-major array in host memory. Copies share the elements, so only the code that allocated a
// tensor writes to it.
class Tensor {
 public:
  Tensor() = default;
  // Adopts elements that `data` keeps alive. They must be aligned for their type.
  Tensor(DType dtype, Ints shape, std::shared_ptr<void> data);

  static Tensor uninitialized(DType dtype, Ints shape);
  static Tensor zeros(DType dtype, Ints shape);
  // Copies little-endian elements. Throws unless there are as many as the shape holds.
  static Tensor fromBytes(DType dtype, Ints shape, Bytes bytes);
  // These convert each value as `convert` does.
  static Tensor fromDoubles(DType dtype, Ints shape, const std::vector<double>& values);
  static Tensor fromInts(DType dtype, Ints shape, const Ints& values);
  static Tensor fromStrings(Ints shape, std::vector<std::string> values);
  static Tensor scalar(DType dtype, double value) { return fromDoubles(dtype, {}, {value}); }

  template <class T>
  static Tensor of(const Ints& shape, const std::vector<T>& values) {
    return fromBytes(dtypeOf<T>(), shape, std::as_bytes(std::span(values)));
  }

  bool valid() const { return dtype_ != DType::Unknown; }
  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return size_; }  // In elements.
  size_t byteSize() const { return static_cast<size_t>(size_) * elementSize(dtype_); }
  TensorType type() const { return {dtype_, toDims(shape_)}; }

  const void* data() const { return data_.get(); }
  void* mutableData() { return data_.get(); }
  const std::shared_ptr<void>& storage() const { return data_; }
  // Takes other elements of the same type and shape, which spares a copy of the shape.
  void setStorage(std::shared_ptr<void> data) { data_ = std::move(data); }
  Bytes bytes() const { return {static_cast<const std::byte*>(data()), byteSize()}; }

  template <class T>
  std::span<const T> values() const {
    assert(sizeof(T) == elementSize(dtype_));
    return {static_cast<const T*>(data()), static_cast<size_t>(size_)};
  }

  template <class T>
  std::span<T> mutableValues() {
    assert(sizeof(T) == elementSize(dtype_));
    return {static_cast<T*>(mutableData()), static_cast<size_t>(size_)};
  }

  std::span<const std::string> strings() const;

  // Converted copies, for tensors of any real type.
  double at(int64_t flatIndex) const;
  std::vector<double> toDoubles() const;
  Ints toInts() const;

  // The same elements under another shape of the same size.
  Tensor reshaped(Ints shape) const;

 private:
  DType dtype_ = DType::Unknown;
  Ints shape_;
  int64_t size_ = 0;
  std::shared_ptr<void> data_;
};

// The size of such a tensor. Throws past limits::tensorRank or limits::tensorBytes.
size_t checkedByteSize(DType dtype, const Ints& shape);

}  // namespace opscope
