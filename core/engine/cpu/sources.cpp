#include <cstring>

#include "engine/cpu/kernels.h"
#include "engine/math/functors.h"
#include "engine/math/philox.h"

namespace opscope::cpu {
namespace {

constexpr int64_t groupsAtOnce = 64;

void fillUniform(math::PhiloxStream stream, int64_t firstGroup, int mantissaBits, float* values) {
  for (int64_t i = 0; i < groupsAtOnce; ++i) {
    math::uniforms(math::philoxBlock(stream, firstGroup + i), values + 4 * i, mantissaBits);
  }
}

// make(firstGroup, values) writes `groupsAtOnce` groups.
template <class T, class Make>
void fillGroups(Tensor& result, const Make& make) {
  constexpr int64_t blockSize = groupsAtOnce * math::groupSize<T>;
  parallelFor((result.size() + blockSize - 1) / blockSize, blockSize * 8, [&](int64_t begin, int64_t end) {
    std::array<T, blockSize> values;
    for (int64_t block = begin; block < end; ++block) {
      make(block * groupsAtOnce, values.data());
      const int64_t count = std::min(blockSize, result.size() - block * blockSize);
      std::copy_n(values.begin(), count, mutableElements<T>(result) + block * blockSize);
    }
  });
}

// A 64-bit integer takes two words, the low one first; any other takes one.
void fillBits(const math::PhiloxStream& stream, Tensor& result) {
  const auto fillAs = [&]<class T>(T) {
    Tensor bits = Tensor::uninitialized(dtypeOf<T>(), result.shape());
    fillGroups<T>(bits, [&](int64_t first, T* values) {
      for (int64_t i = 0; i < groupsAtOnce; ++i) {
        const math::PhiloxBlock block = math::philoxBlock(stream, first + i);
        std::memcpy(values + i * math::groupSize<T>, &block, sizeof block);
      }
    });
    castInto(bits, result);
  };
  if (elementSize(result.dtype()) == 8) return fillAs(uint64_t{});
  fillAs(uint32_t{});
}

}  // namespace

void run(const prim::Random& random, Operands, Tensor& result) {
  const math::PhiloxStream stream{random.key, random.counter[0], random.counter[1]};
  if (!isFloat(result.dtype())) return fillBits(stream, result);
  const int mantissaBits = result.dtype() == DType::Float16 ? 10 : result.dtype() == DType::BFloat16 ? 7 : 23;
  withWideResult(result, [&](Tensor& wide) {
    if (wide.dtype() == DType::Float32 && random.distribution == Distribution::Uniform) {
      return fillGroups<float>(wide, [&](int64_t first, float* values) {
        vectorized<fillUniform>()(stream, first, mantissaBits, values);
      });
    }
    withFloatType(wide.dtype(), [&]<class T>(T) {
      fillGroups<T>(wide, [&](int64_t first, T* values) {
        for (int64_t i = 0; i < groupsAtOnce; ++i) {
          math::randomGroup(random.distribution, stream, first + i, values + i * math::groupSize<T>);
        }
      });
    });
  });
}

void runWide(const prim::Range&, Operands operands, Tensor& result) {
  withComputeType(result.dtype(), [&]<class T>(T) {
    using Number = math::Wrapping<T>;
    const auto start = static_cast<Number>(*elements<T>(operands[0]));
    const auto step = static_cast<Number>(*elements<T>(operands[1]));
    for (int64_t i = 0; i < result.size(); ++i) {
      mutableElements<T>(result)[i] = static_cast<T>(start + static_cast<Number>(i) * step);
    }
  });
}

}  // namespace opscope::cpu
