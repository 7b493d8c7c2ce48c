#include "tensor/packed.h"

#include "base/error.h"

namespace opscope {

int elementsPerByte(DType dtype) {
  if (dtype == DType::Int2 || dtype == DType::UInt2) return 4;
  return dtype == DType::Int4 || dtype == DType::UInt4 || dtype == DType::Float4E2M1 ? 2 : 1;
}

Tensor unpackNarrow(DType dtype, const Ints& shape, Bytes packed) {
  const size_t perByte = elementsPerByte(dtype);
  const size_t count = checkedByteSize(dtype, shape);
  if (packed.size() * perByte < count) {
    malformed("{}{} needs {} bytes, but the file holds {}", dtypeName(dtype), toString(shape),
              (count + perByte - 1) / perByte, packed.size());
  }
  const size_t bits = 8 / perByte;
  const int signBit = isSignedInteger(dtype) ? 1 << (bits - 1) : 0;
  Tensor tensor = Tensor::uninitialized(dtype, shape);
  const std::span<uint8_t> elements = tensor.mutableValues<uint8_t>();
  for (size_t first = 0, byte = 0; first < count; first += perByte, ++byte) {
    int codes = std::to_integer<int>(packed[byte]);
    for (size_t i = first; i < std::min(first + perByte, count); ++i, codes >>= bits)
      elements[i] = static_cast<uint8_t>(((codes & ((1 << bits) - 1)) ^ signBit) - signBit);
  }
  return tensor;
}

std::string packedBytes(const Tensor& tensor) {
  const size_t perByte = elementsPerByte(tensor.dtype());
  if (perByte == 1) return std::string(asText(tensor.bytes()));
  const size_t bits = 8 / perByte;
  const std::span<const uint8_t> elements = tensor.values<uint8_t>();
  std::string packed((elements.size() + perByte - 1) / perByte, '\0');
  for (size_t i = 0; i < elements.size(); ++i) {
    char& byte = packed[i / perByte];
    byte = static_cast<char>(byte | (elements[i] & ((1 << bits) - 1)) << (i % perByte * bits));
  }
  return packed;
}

}  // namespace opscope
