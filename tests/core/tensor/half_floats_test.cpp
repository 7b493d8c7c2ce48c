#include "tensor/half_floats.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "base/simd.h"
#include "support/testing.h"
#include "tensor/small_float.h"

namespace opscope::test {
namespace {

// Against the conversions of one element at a time, bit for bit: every code, and each side of every tie.
TEST(HalfFloats, EveryVectorWidthConvertsAsThePlainFunctionsDo) {
  std::vector<uint16_t> codes(1 << 16);
  std::iota(codes.begin(), codes.end(), 0);
  for (const DType type : {DType::Float16, DType::BFloat16}) {
    const float* table = smallFloatValues(type);
    std::vector<float> values{65519.99F, 65520, 3.4e38F, 1e-45F, std::bit_cast<float>(0xff800001)};
    for (size_t code = 0; code + 1 < codes.size(); ++code) {
      const auto tie = static_cast<float>((double{table[code]} + table[code + 1]) / 2);
      values.insert(values.end(),
                    {table[code], tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
    }
    for (const Simd level : {Simd::Baseline, Simd::Avx2, Simd::Avx512}) {
      const SimdLimit limit(level);
      std::vector<float> wide(codes.size());
      widenHalves(type, codes.data(), wide.data(), std::ssize(codes));
      for (const uint16_t code : codes)
        ASSERT_EQ(std::bit_cast<uint32_t>(wide[code]), std::bit_cast<uint32_t>(table[code])) << code;
      std::vector<uint16_t> rounded(values.size());
      roundToHalves(type, values.data(), rounded.data(), std::ssize(values));
      for (size_t i = 0; i < values.size(); ++i)
        ASSERT_EQ(rounded[i], encodeSmallFloat(type, values[i])) << values[i];
    }
  }
}

}  // namespace
}  // namespace opscope::test
