#include "tensor/weight.h"

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/file_part.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "tensor/block_codec.h"
#include "tensor/packed.h"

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

FilePart openWhole(const std::function<FilePart()>& open, DType dtype, const Ints& shape) {
  FilePart part = open();
  if (const size_t needed = checkedByteSize(dtype, shape); part.bytes.size() != needed) {
    malformed("{}{} needs {} bytes, but the file holds {}", dtypeName(dtype), toString(shape), needed,
              part.bytes.size());
  }
  return part;
}

Tensor readWhole(const FilePart& part, DType dtype, const Ints& shape) {
  constexpr int64_t bytesAtOnce = 256 << 10;
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  const auto size = static_cast<int64_t>(part.bytes.size());
  parallelFor(size / bytesAtOnce + 1, bytesAtOnce, [&](int64_t begin, int64_t end) {
    const int64_t first = begin * bytesAtOnce;
    part.file->read(part.bytes.subspan(first, std::min(end * bytesAtOnce, size) - first),
                    static_cast<std::byte*>(tensor.mutableData()) + first);
  });
  if (dtype == DType::Bool) {
    for (uint8_t& value : tensor.mutableValues<uint8_t>()) value = value != 0 ? 1 : 0;
  }
  return tensor;
}

Tensor decodeBlocks(const BlockCodec& codec, const Ints& shape, const Tensor& bytes) {
  Tensor tensor = Tensor::uninitialized(DType::Float32, shape);
  const uint8_t* blocks = bytes.values<uint8_t>().data();
  float* values = tensor.mutableValues<float>().data();
  parallelFor(tensor.size() / codec.elements, codec.elements, [&](int64_t begin, int64_t end) {
    codec.decode(blocks + begin * codec.bytes, end - begin, values + begin * codec.elements);
  });
  return tensor;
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
  return inFile(dtype, shape, [part = FilePart{std::move(file), bytes}] { return part; });
}

Weight Weight::inFile(DType dtype, const Ints& shape, std::function<FilePart()> open) {
  Weight weight(dtype, shape, nullptr);
  Source* source = weight.source_.get();
  source->open = std::move(open);
  source->load = [source] {
    return readWhole(openWhole(source->open, source->dtype, source->shape), source->dtype, source->shape);
  };
  return weight;
}

Weight Weight::packed(DType dtype, const Ints& shape, const Weight& bytes) {
  Weight weight(dtype, shape, [=] { return unpackNarrow(dtype, shape, bytes.load().bytes()); });
  // With too few bytes it can only be loaded whole, which says so.
  if (bytes.size() > (weight.size() - 1) / elementsPerByte(dtype))
    weight.source_->bytes = std::make_shared<Weight>(bytes);
  return weight;
}

Weight Weight::inBlocks(const BlockCodec& codec, const Ints& shape, const Weight& bytes) {
  Weight weight(DType::Float32, shape, [&codec, shape, bytes] {
    if (codec.decode == nullptr) unsupported("the block type {} is not implemented", codec.name);
    return decodeBlocks(codec, shape, bytes.load());
  });
  assert(!shape.empty() && shape.back() % codec.elements == 0);
  assert(bytes.size() == weight.size() / codec.elements * codec.bytes);
  weight.source_->bytes = std::make_shared<Weight>(bytes);
  weight.source_->codec = &codec;
  return weight;
}

Weight Weight::repeated(const Tensor& element, const Ints& shape) {
  const Tensor scalar = element.reshaped({});
  Weight weight(scalar.dtype(), shape, [scalar, shape] { return filled(scalar, shape); });
  weight.source_->repeated = scalar;
  return weight;
}

double Weight::storedBytes() const {
  if (codec() != nullptr) return static_cast<double>(packedBytes()->size());
  return static_cast<double>(size()) * static_cast<double>(elementSize(dtype())) / elementsPerByte(dtype());
}

Tensor Weight::load() const {
  Tensor tensor = source_->load();
  if (tensor.dtype() != dtype() || tensor.shape() != shape()) {
    malformed("the stored tensor is {}, but the model declares {}", tensor.type().toString(),
              type().toString());
  }
  return tensor;
}

bool Weight::hasRowsOf(int64_t length) const {
  if (const BlockCodec* blocks = codec()) {
    return blocks->decode != nullptr && length % blocks->elements == 0 &&
           packedBytes()->hasRowsOf(length / blocks->elements * blocks->bytes);
  }
  if (const Weight* bytes = packedBytes())
    return length % elementsPerByte(dtype()) == 0 && bytes->hasRowsOf(length / elementsPerByte(dtype()));
  return source_->open && dtype() != DType::Bool && elementSize(dtype()) > 0;
}

Tensor Weight::loadRows(const Ints& rows, int64_t length) const {
  const Ints sizes{std::ssize(rows), length};
  if (const BlockCodec* blocks = codec())
    return decodeBlocks(*blocks, sizes,
                        packedBytes()->loadRows(rows, length / blocks->elements * blocks->bytes));
  if (const Weight* bytes = packedBytes())
    return unpackNarrow(dtype(), sizes, bytes->loadRows(rows, length / elementsPerByte(dtype())).bytes());
  const FilePart part = openWhole(source_->open, dtype(), shape());
  Tensor tensor = Tensor::uninitialized(dtype(), sizes);
  const size_t rowBytes = length * elementSize(dtype());
  for (size_t first = 0, end = 0; first < rows.size(); first = end) {
    while (++end < rows.size() && rows[end] == rows[end - 1] + 1) continue;
    part.file->read(part.slice(rows[first] * rowBytes, (end - first) * rowBytes),
                    static_cast<std::byte*>(tensor.mutableData()) + first * rowBytes);
  }
  return tensor;
}

}  // namespace opscope
