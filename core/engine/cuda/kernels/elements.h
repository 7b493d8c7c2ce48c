#pragma once

#include "engine/cuda/kernels/block.h"
#include "tensor/cast_element.h"
#include "tensor/dtype.h"

// Elements whose type is known only at run time. It is the same for all threads, so the switches cost little,
// and they keep the number of compiled kernels small.
namespace opscope::cuda {

inline constexpr int packBytes = 16;

// What one thread moves with one instruction.
template <class T>
struct alignas(packBytes) Pack {
  static constexpr int width = packBytes / sizeof(T);
  T lanes[width];
};

template <class T>
OPSCOPE_DEVICE T loadAt(const void* data, int64_t index) {
  return *aligned(static_cast<const T*>(data) + index);
}

template <class T>
OPSCOPE_DEVICE void storeAt(void* data, int64_t index, const T& value) {
  *aligned(static_cast<T*>(data) + index) = value;
}

OPSCOPE_DEVICE inline uint64_t loadBits(const void* data, int64_t index, int bytes) {
  if (bytes == 4) return loadAt<uint32_t>(data, index);
  if (bytes == 1) return loadAt<uint8_t>(data, index);
  return bytes == 2 ? loadAt<uint16_t>(data, index) : loadAt<uint64_t>(data, index);
}

OPSCOPE_DEVICE inline void storeBits(void* data, int64_t index, int bytes, uint64_t bits) {
  if (bytes == 4) return storeAt(data, index, static_cast<uint32_t>(bits));
  if (bytes == 1) return storeAt(data, index, static_cast<uint8_t>(bits));
  if (bytes == 2) return storeAt(data, index, static_cast<uint16_t>(bits));
  storeAt(data, index, bits);
}

// A unit is 1, 2, 4, 8 or 16 bytes. A null source stands for zeros.
OPSCOPE_DEVICE inline void moveUnit(int bytes, const void* source, int64_t from, void* target, int64_t to) {
  using Widest = Pack<uint32_t>;
  if (bytes == packBytes)
    return storeAt(target, to, source != nullptr ? loadAt<Widest>(source, from) : Widest{});
  storeBits(target, to, bytes, source != nullptr ? loadBits(source, from, bytes) : 0);
}

// The types that `decode` and `encode` know.
constexpr bool hasArithmetic(DType type) {
  return type == DType::Bool || (type >= DType::Int8 && type <= DType::Int64) ||
         (type >= DType::UInt8 && type <= DType::UInt64) ||
         (type >= DType::Float16 && type <= DType::Float64);
}

OPSCOPE_DEVICE inline uint32_t encodeBFloat(float value) {
  const auto bits = math::fromBits<uint32_t>(value);
  return math::isNan(value) ? 0x7fc0U : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16;
}

// T is the type's compute type, or double.
template <class T>
OPSCOPE_DEVICE T decode(DType type, uint64_t bits) {
  const auto low = static_cast<uint32_t>(bits);
  if constexpr (std::is_floating_point_v<T>) {
    if (type == DType::Float32) return math::fromBits<float>(low);
    if (type == DType::Float16) return decodeHalf(low);
    if (type == DType::BFloat16) return math::fromBits<float>(low << 16);
    if (type == DType::Float64) return static_cast<T>(math::fromBits<double>(bits));
  }
  switch (type) {
    case DType::Int8: return static_cast<T>(static_cast<int8_t>(bits));
    case DType::Int16: return static_cast<T>(static_cast<int16_t>(bits));
    case DType::Int32: return static_cast<T>(static_cast<int32_t>(bits));
    case DType::Int64: return static_cast<T>(static_cast<int64_t>(bits));
    default: return static_cast<T>(bits);
  }
}

// Converts as convertElements does.
template <class T>
OPSCOPE_DEVICE uint64_t encode(DType type, T value) {
  switch (type) {
    case DType::Float32: return math::fromBits<uint32_t>(static_cast<float>(value));
    case DType::Float64: return math::fromBits<uint64_t>(static_cast<double>(value));
    case DType::Float16:
    case DType::BFloat16:
      if constexpr (std::is_same_v<T, float>)
        return type == DType::Float16 ? encodeHalf(value) : encodeBFloat(value);
      return encodeShortFloat(static_cast<double>(value), type == DType::Float16 ? 10 : 7);
    case DType::Bool: return value != 0;
    case DType::Int8:
    case DType::UInt8: return castElement<uint8_t>(value);
    case DType::Int16:
    case DType::UInt16: return castElement<uint16_t>(value);
    case DType::Int32: return static_cast<uint32_t>(castElement<int32_t>(value));
    case DType::UInt32: return castElement<uint32_t>(value);
    case DType::Int64: return castElement<int64_t>(value);
    default: return castElement<uint64_t>(value);
  }
}

}  // namespace opscope::cuda
