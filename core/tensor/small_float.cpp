#include "tensor/small_float.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <mutex>
#include <vector>

namespace opscope {
namespace {

enum class Specials {
  Ieee,             // The top exponent holds infinity and NaN.
  NanOnTop,         // No infinity; all ones is NaN.
  NanForMinusZero,  // No infinity and no negative zero.
  None,
};

struct BitFields {
  int exponentBits;
  int mantissaBits;
  int bias;
  Specials specials;

  unsigned signBit() const { return 1U << (exponentBits + mantissaBits); }
  unsigned topExponent() const { return signBit() - (1U << mantissaBits); }
};

BitFields layoutOf(DType type) {
  switch (type) {
    case DType::Float4E2M1: return {2, 1, 1, Specials::None};
    case DType::Float8E4M3FN: return {4, 3, 7, Specials::NanOnTop};
    case DType::Float8E4M3FNUZ: return {4, 3, 8, Specials::NanForMinusZero};
    case DType::Float8E5M2: return {5, 2, 15, Specials::Ieee};
    case DType::Float8E5M2FNUZ: return {5, 2, 16, Specials::NanForMinusZero};
    case DType::BFloat16: return {8, 7, 127, Specials::Ieee};
    default: return {5, 10, 15, Specials::Ieee};
  }
}

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

float decode(DType type, unsigned code) {
  if (type == DType::Float8E8M0) return code == 255 ? nan : std::ldexp(1.0F, static_cast<int>(code) - 127);
  const BitFields layout = layoutOf(type);
  const unsigned magnitude = code & (layout.signBit() - 1);
  const float sign = (code & layout.signBit()) != 0 ? -1.0F : 1.0F;
  if (layout.specials == Specials::Ieee && magnitude >= layout.topExponent()) {
    return magnitude == layout.topExponent() ? sign * std::numeric_limits<float>::infinity() : nan;
  }
  if (layout.specials == Specials::NanOnTop && magnitude == layout.signBit() - 1) return nan;
  if (layout.specials == Specials::NanForMinusZero && code == layout.signBit()) return nan;
  const auto exponent = static_cast<int>(magnitude >> layout.mantissaBits);
  const unsigned one = 1U << layout.mantissaBits;
  const unsigned significand = (magnitude & (one - 1)) | (exponent > 0 ? one : 0);
  return sign * std::ldexp(static_cast<float>(significand),
                           std::max(exponent, 1) - layout.bias - layout.mantissaBits);
}

unsigned encodePowerOfTwo(double value) {
  if (!(value > 0) || std::isinf(value)) return 255;
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::clamp(exponent - (fraction < 0.75 ? 1 : 0) + 127, 0, 255);
}

// The code of a magnitude as if the exponent had no top.
unsigned encodeMagnitude(const BitFields& layout, double magnitude) {
  if (magnitude == 0) return 0;
  if (std::isinf(magnitude)) return layout.signBit();
  const int exponent = std::max(std::ilogb(magnitude), 1 - layout.bias);
  const auto significand =
      static_cast<unsigned>(std::nearbyint(std::ldexp(magnitude, layout.mantissaBits - exponent)));
  // The leading one of the significand carries into the exponent field.
  return (static_cast<unsigned>(exponent + layout.bias - 1) << layout.mantissaBits) + significand;
}

unsigned encode(const BitFields& layout, double value) {
  const unsigned sign = std::signbit(value) ? layout.signBit() : 0;
  const unsigned allOnes = layout.signBit() - 1;
  if (std::isnan(value)) {
    if (layout.specials == Specials::Ieee) return layout.topExponent() | 1U << (layout.mantissaBits - 1);
    return layout.specials == Specials::NanOnTop ? allOnes : layout.signBit();
  }
  const unsigned code = encodeMagnitude(layout, std::abs(value));
  switch (layout.specials) {
    case Specials::Ieee: return sign | std::min(code, layout.topExponent());
    case Specials::NanForMinusZero: return code > allOnes ? layout.signBit() : code == 0 ? 0 : sign | code;
    default: return sign | std::min(code, allOnes);
  }
}

}  // namespace

const float* smallFloatValues(DType type) {
  constexpr auto count = static_cast<size_t>(DType::Float32);
  static std::array<std::vector<float>, count> tables;
  static std::array<std::once_flag, count> filled;
  const auto index = static_cast<size_t>(type);
  std::call_once(filled.at(index), [&] {
    tables[index].resize(size_t{1} << (8 * elementSize(type)));
    for (unsigned code = 0; code < tables[index].size(); ++code) tables[index][code] = decode(type, code);
  });
  return tables[index].data();
}

uint16_t encodeSmallFloat(DType type, double value) {
  return type == DType::Float8E8M0 ? encodePowerOfTwo(value) : encode(layoutOf(type), value);
}

}  // namespace opscope
