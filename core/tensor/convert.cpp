#include "tensor/convert.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"
#include "tensor/cast_element.h"
#include "tensor/half_floats.h"
#include "tensor/small_float.h"

// Elements pass in blocks through one of four wide types, so that N types need 8 N loops, not N squared.
namespace opscope {
namespace {

constexpr int64_t blockSize = 1024;

template <class From, class To, class Function>
void mapElements(const void* source, void* target, int64_t count, Function function) {
  for (int64_t i = 0; i < count; ++i) {
    static_cast<To*>(target)[i] = static_cast<To>(function(static_cast<const From*>(source)[i]));
  }
}

template <class From, class To>
void castElements(const void* source, void* target, int64_t count) {
  mapElements<From, To>(source, target, count, [](From value) { return castElement<To>(value); });
}

template <class Wide>
void widen(DType from, const void* source, Wide* wide, int64_t count) {
  switch (from) {
    case DType::Bool:
      return mapElements<uint8_t, Wide>(source, wide, count, [](uint8_t v) { return v != 0; });
    case DType::Int2:
    case DType::Int4:
    case DType::Int8: return castElements<int8_t, Wide>(source, wide, count);
    case DType::UInt2:
    case DType::UInt4:
    case DType::UInt8: return castElements<uint8_t, Wide>(source, wide, count);
    case DType::Int16: return castElements<int16_t, Wide>(source, wide, count);
    case DType::UInt16: return castElements<uint16_t, Wide>(source, wide, count);
    case DType::Int32: return castElements<int32_t, Wide>(source, wide, count);
    case DType::UInt32: return castElements<uint32_t, Wide>(source, wide, count);
    case DType::Int64: return castElements<int64_t, Wide>(source, wide, count);
    case DType::UInt64: return castElements<uint64_t, Wide>(source, wide, count);
    case DType::Float32: return castElements<float, Wide>(source, wide, count);
    case DType::Float64: return castElements<double, Wide>(source, wide, count);
    default: break;
  }
  if constexpr (std::is_same_v<Wide, float>) {
    if (isHalf(from)) return widenHalves(from, static_cast<const uint16_t*>(source), wide, count);
  }
  const auto lookUp = [values = smallFloatValues(from)](uint16_t code) { return values[code]; };
  if (elementSize(from) == 1) return mapElements<uint8_t, Wide>(source, wide, count, lookUp);
  mapElements<uint16_t, Wide>(source, wide, count, lookUp);
}

template <class Wide>
void narrowToBits(const Wide* wide, DType to, void* target, int64_t count) {
  const int range = to == DType::Int2 || to == DType::UInt2 ? 4 : 16;
  const int half = isSignedInteger(to) ? range / 2 : 0;
  mapElements<Wide, int8_t>(wide, target, count,
                            [=](Wide v) { return ((castElement<uint8_t>(v) + half) & (range - 1)) - half; });
}

template <class Wide>
void narrow(const Wide* wide, DType to, void* target, int64_t count) {
  switch (to) {
    case DType::Bool: return mapElements<Wide, uint8_t>(wide, target, count, [](Wide v) { return v != 0; });
    case DType::Int2:
    case DType::Int4:
    case DType::UInt2:
    case DType::UInt4: return narrowToBits(wide, to, target, count);
    case DType::Int8:
    case DType::UInt8: return castElements<Wide, uint8_t>(wide, target, count);
    case DType::Int16:
    case DType::UInt16: return castElements<Wide, uint16_t>(wide, target, count);
    case DType::Int32: return castElements<Wide, int32_t>(wide, target, count);
    case DType::UInt32: return castElements<Wide, uint32_t>(wide, target, count);
    case DType::Int64: return castElements<Wide, int64_t>(wide, target, count);
    case DType::UInt64: return castElements<Wide, uint64_t>(wide, target, count);
    case DType::Float32: return castElements<Wide, float>(wide, target, count);
    case DType::Float64: return castElements<Wide, double>(wide, target, count);
    default: break;
  }
  if constexpr (std::is_same_v<Wide, float>) {
    if (isHalf(to)) return roundToHalves(to, wide, static_cast<uint16_t*>(target), count);
  }
  const auto encode = [to](Wide v) { return encodeSmallFloat(to, static_cast<double>(v)); };
  if (elementSize(to) == 1) return mapElements<Wide, uint8_t>(wide, target, count, encode);
  mapElements<Wide, uint16_t>(wide, target, count, encode);
}

template <class Wide>
void convertThrough(DType from, const void* source, DType to, void* target, int64_t count) {
  if (from == dtypeOf<Wide>()) return narrow(static_cast<const Wide*>(source), to, target, count);
  if (to == dtypeOf<Wide>()) return widen(from, source, static_cast<Wide*>(target), count);
  std::array<Wide, blockSize> wide;
  for (int64_t start = 0; start < count; start += blockSize) {
    const int64_t length = std::min(blockSize, count - start);
    widen(from, static_cast<const std::byte*>(source) + start * elementSize(from), wide.data(), length);
    narrow(wide.data(), to, static_cast<std::byte*>(target) + start * elementSize(to), length);
  }
}

}  // namespace

void convertElements(DType from, const void* source, DType to, void* target, int64_t count) {
  if (!isReal(from) || !isReal(to)) unsupported("cannot convert {} to {}", dtypeName(from), dtypeName(to));
  if (count == 0) return;
  if (from == to) {
    std::memcpy(target, source, count * elementSize(from));
  } else if (from == DType::Float64) {
    convertThrough<double>(from, source, to, target, count);
  } else if (isFloat(from) || (elementSize(from) <= 2 && isFloat(to))) {
    convertThrough<float>(from, source, to, target, count);
  } else if (from == DType::UInt64) {
    convertThrough<uint64_t>(from, source, to, target, count);
  } else {
    convertThrough<int64_t>(from, source, to, target, count);
  }
}

Tensor convert(const Tensor& tensor, DType to) {
  if (tensor.dtype() == to) return tensor;
  Tensor result = Tensor::uninitialized(to, tensor.shape());
  convertElements(tensor.dtype(), tensor.data(), to, result.mutableData(), tensor.size());
  return result;
}

}  // namespace opscope
