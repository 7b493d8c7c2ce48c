#include "tensor/tensor.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "tensor/buffers.h"
#include "tensor/convert.h"

namespace opscope {
namespace {

void requireCount(const Ints& shape, size_t count) {
  if (static_cast<size_t>(product(shape)) != count) {
    malformed("{} values do not fill the shape {}", count, toString(shape));
  }
}

}  // namespace

size_t checkedByteSize(DType dtype, const Ints& shape) {
  if (shape.size() > limits::tensorRank) {
    overLimit("a tensor has {} axes; the limit is {}", shape.size(), limits::tensorRank);
  }
  const double bytes = static_cast<double>(product(shape)) * static_cast<double>(elementSize(dtype));
  if (bytes > static_cast<double>(limits::tensorBytes)) {
    overLimit("the tensor {}{} needs {}; the limit for one tensor is {} GiB", dtypeName(dtype),
              toString(shape), formatBytes(bytes), limits::tensorBytes >> 30);
  }
  return static_cast<size_t>(bytes);
}

Tensor::Tensor(DType dtype, Ints shape, std::shared_ptr<void> data)
    : dtype_(dtype), shape_(std::move(shape)), size_(product(shape_)), data_(std::move(data)) {}

Tensor Tensor::uninitialized(DType dtype, Ints shape) {
  if (elementSize(dtype) == 0) unsupported("{} tensors cannot be computed", dtypeName(dtype));
  const size_t bytes = checkedByteSize(dtype, shape);
  std::shared_ptr<void> memory = allocateBuffer(bytes);
  if (memory == nullptr) {
    overLimit("out of memory: the tensor {}{} needs {}", dtypeName(dtype), toString(shape),
              formatBytes(static_cast<double>(bytes)));
  }
  return {dtype, std::move(shape), std::move(memory)};
}

Tensor Tensor::zeros(DType dtype, Ints shape) {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  std::memset(tensor.mutableData(), 0, tensor.byteSize());
  return tensor;
}

Tensor Tensor::fromBytes(DType dtype, Ints shape, Bytes bytes) {
  const size_t needed = checkedByteSize(dtype, shape);
  if (bytes.size() != needed) {
    malformed("{}{} needs {} bytes, but there are {}", dtypeName(dtype), toString(shape), needed,
              bytes.size());
  }
  Tensor tensor = uninitialized(dtype, std::move(shape));
  std::copy(bytes.begin(), bytes.end(), static_cast<std::byte*>(tensor.mutableData()));
  return tensor;
}

Tensor Tensor::fromDoubles(DType dtype, Ints shape, const std::vector<double>& values) {
  requireCount(shape, values.size());
  Tensor tensor = uninitialized(dtype, std::move(shape));
  convertElements(DType::Float64, values.data(), dtype, tensor.mutableData(), tensor.size());
  return tensor;
}

Tensor Tensor::fromInts(DType dtype, Ints shape, const Ints& values) {
  requireCount(shape, values.size());
  Tensor tensor = uninitialized(dtype, std::move(shape));
  convertElements(DType::Int64, values.data(), dtype, tensor.mutableData(), tensor.size());
  return tensor;
}

Tensor Tensor::fromStrings(Ints shape, std::vector<std::string> values) {
  requireCount(shape, values.size());
  return {DType::String, std::move(shape), std::make_shared<std::vector<std::string>>(std::move(values))};
}

std::span<const std::string> Tensor::strings() const {
  if (dtype_ != DType::String) malformed("expected strings, but the tensor is {}", dtypeName(dtype_));
  return *static_cast<const std::vector<std::string>*>(data());
}

double Tensor::at(int64_t flatIndex) const {
  if (flatIndex < 0 || flatIndex >= size_) {
    malformed("a tensor of shape {} has no element {}", toString(shape_), flatIndex);
  }
  double value = 0;
  convertElements(dtype_, bytes().data() + flatIndex * elementSize(dtype_), DType::Float64, &value, 1);
  return value;
}

std::vector<double> Tensor::toDoubles() const {
  std::vector<double> result(size_);
  convertElements(dtype_, data(), DType::Float64, result.data(), size_);
  return result;
}

Ints Tensor::toInts() const {
  Ints result(size_);
  convertElements(dtype_, data(), DType::Int64, result.data(), size_);
  return result;
}

Tensor Tensor::reshaped(Ints shape) const {
  requireCount(shape, size_);
  return {dtype_, std::move(shape), data_};
}

}  // namespace opscope
