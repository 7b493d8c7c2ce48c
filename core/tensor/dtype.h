#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace opscope {

// In memory every element takes whole bytes: Bool is 0 or 1, Int4 and Int2 are held like Int8, UInt4 and
// UInt2 like UInt8, and Float4E2M1 has its code in the low half of a byte.
enum class DType : uint8_t {
  Unknown,
  Bool,
  Int2,
  Int4,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt2,
  UInt4,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float4E2M1,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  Float8E8M0,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
  String,
  Resource,  // A handle to a variable.
  Variant,   // A tensor list or another object.
};

std::string_view dtypeName(DType type);  // As numpy spells it: "float32".
std::optional<DType> parseDType(std::string_view name);
size_t elementSize(DType type);  // 0 for the types that have no fixed size.

constexpr bool isSignedInteger(DType type) { return type >= DType::Int2 && type <= DType::Int64; }
constexpr bool isUnsignedInteger(DType type) { return type >= DType::UInt2 && type <= DType::UInt64; }
constexpr bool isInteger(DType type) { return isSignedInteger(type) || isUnsignedInteger(type); }
constexpr bool isFloat(DType type) { return type >= DType::Float4E2M1 && type <= DType::Float64; }
constexpr bool isComplex(DType type) { return type == DType::Complex64 || type == DType::Complex128; }
// Whether each element is one real number.
constexpr bool isReal(DType type) { return type >= DType::Bool && type <= DType::Float64; }

// The finite range of a real type. For 64-bit integers the top is rounded up to a power of two.
double lowestValue(DType type);
double highestValue(DType type);

template <class T>
constexpr DType dtypeOf() {
  if constexpr (std::is_same_v<T, bool>) return DType::Bool;
  if constexpr (std::is_same_v<T, int8_t>) return DType::Int8;
  if constexpr (std::is_same_v<T, int16_t>) return DType::Int16;
  if constexpr (std::is_same_v<T, int32_t>) return DType::Int32;
  if constexpr (std::is_same_v<T, int64_t>) return DType::Int64;
  if constexpr (std::is_same_v<T, uint8_t>) return DType::UInt8;
  if constexpr (std::is_same_v<T, uint16_t>) return DType::UInt16;
  if constexpr (std::is_same_v<T, uint32_t>) return DType::UInt32;
  if constexpr (std::is_same_v<T, uint64_t>) return DType::UInt64;
  if constexpr (std::is_same_v<T, float>) return DType::Float32;
  if constexpr (std::is_same_v<T, double>) return DType::Float64;
  return DType::Unknown;
}

}  // namespace opscope
