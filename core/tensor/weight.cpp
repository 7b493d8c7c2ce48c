#include "tensor/weight.h"

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/limits.h"

namespace opscope {
namespace {

Tensor filled(const Tensor& element, const Ints& shape) {
  if (element.dtype() == DType::String) {
    const auto count = static_cast<size_t>(product(shape));
    if (count > limits::tensorBytes / 64 / (sizeof(std::string) + element.strings()[0].size())) {
      overLimit("{} copies of a string are past the limit for one tensor", count);
    }
    return Tensor::fromStrings(shape, std::vector(count, element.strings()[0]));
  }
  Tensor result = Tensor::uninitialized(element.dtype(), shape);
  if (result.size() == 0) return result;
  auto* bytes = static_cast<std::byte*>(result.mutableData());
  std::memcpy(bytes, element.data(), element.byteSize());
  for (size_t done = element.byteSize(); done < result.byteSize(); done *= 2) {
    std::memcpy(bytes + done, bytes, std::min(done, result.byteSize() - done));
  }
  return result;
}

}  // namespace

Weight::Weight(DType dtype, Ints shape, std::function<Tensor()> load) {
  static std::atomic<uint64_t> count = 0;
  const int64_t size = product(shape);
  source_ = std::make_shared<Source>(Source{dtype, std::move(shape), size, std::move(load), count++});
}

Weight::Weight(const Tensor& tensor) : Weight(tensor.dtype(), tensor.shape(), [tensor] { return tensor; }) {
  source_->held = tensor;
}

Weight Weight::seeded(DType dtype, Ints shape, uint64_t seed, std::function<Tensor()> load) {
  static std::mutex mutex;
  static std::map<uint64_t, uint64_t> serials;
  Weight weight(dtype, std::move(shape), std::move(load));
  const std::scoped_lock lock(mutex);
  weight.source_->serial = serials.try_emplace(seed, weight.serial()).first->second;
  return weight;
}

Weight Weight::inFile(DType dtype, const Ints& shape, FilePtr file, Bytes bytes) {
  return {dtype, shape, [dtype, shape, file = std::move(file), bytes] {
            const size_t needed = checkedByteSize(dtype, shape);
            if (bytes.size() != needed) {
              malformed("{}{} needs {} bytes, but the file holds {}", dtypeName(dtype), toString(shape),
                        needed, bytes.size());
            }
            Tensor tensor = Tensor::uninitialized(dtype, shape);
            file->read(bytes, tensor.mutableData());
            if (dtype == DType::Bool) {
              for (uint8_t& value : tensor.mutableValues<uint8_t>()) value = value != 0 ? 1 : 0;
            }
            return tensor;
          }};
}

Weight Weight::repeated(const Tensor& element, const Ints& shape) {
  const Tensor scalar = element.reshaped({});
  Weight weight(scalar.dtype(), shape, [scalar, shape] { return filled(scalar, shape); });
  weight.source_->repeated = scalar;
  return weight;
}

Tensor Weight::load() const {
  Tensor tensor = source_->load();
  if (tensor.dtype() != dtype() || tensor.shape() != shape()) {
    malformed("the stored tensor is {}, but the model declares {}", tensor.type().toString(),
              type().toString());
  }
  return tensor;
}

}  // namespace opscope
