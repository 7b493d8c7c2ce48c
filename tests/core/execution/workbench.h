#pragma once

#include <cmath>

#include "base/simd.h"
#include "engine/builder.h"
#include "engine/executor.h"
#include "engine/strided_layout.h"
#include "support/testing.h"

namespace opscope::test {

// A SimdLimit above what the processor has changes nothing.
inline constexpr std::array simdLevels{Simd::Baseline, Simd::Avx2, Simd::Avx512, Simd::Avx512Vnni};

// A small seeded generator (SplitMix64), the same with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  int64_t between(int64_t lowest, int64_t highest) {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return lowest + static_cast<int64_t>((bits ^ (bits >> 31)) % static_cast<uint64_t>(highest - lowest + 1));
  }

  bool oneIn(int64_t count) { return between(1, count) == 1; }

  template <class T>
  T among(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  // Small whole numbers, whose sums and products are exact in any order.
  Tensor tensor(DType dtype, const Ints& shape) {
    Ints values(product(shape));
    for (int64_t& value : values) value = between(isUnsignedInteger(dtype) ? 0 : -4, 4);
    return Tensor::fromInts(dtype, shape, values);
  }

 private:
  uint64_t state_;
};

// A program under construction, with an executor for it.
struct Workbench {
  explicit Workbench(const ExecutionOptions& options = {}) : executor(program, options) {}

  Value input(const Tensor& tensor) { return b.input(Weight(tensor)); }
  Value input(DType dtype, const Ints& shape, const std::vector<double>& values) {
    return input(Tensor::fromDoubles(dtype, shape, values));
  }

  Tensor run(Slot slot) { return executor.evaluate({&slot, 1}, Task::none())[0]; }
  Tensor run(Value x) { return run(x.slot()); }

  Program program;
  Executor executor;
  Builder b{program, [this](Slot slot) { return run(slot); }};
};

inline Ints coordinatesOf(int64_t flat, const Ints& shape) {
  Ints coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis]) coordinates[axis] = flat % shape[axis];
  return coordinates;
}

// An axis of size 1 broadcasts.
inline double elementAt(const Tensor& x, const Ints& coordinates) {
  int64_t flat = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    flat = flat * x.shape()[axis] + (x.shape()[axis] == 1 ? 0 : coordinates[axis]);
  }
  return x.at(flat);
}

// Whether each element is what `formula` gives for its coordinates.
inline testing::AssertionResult follows(const Tensor& actual, const std::function<double(Ints)>& formula) {
  std::vector<double> expected(actual.size());
  for (int64_t i = 0; i < actual.size(); ++i) expected[i] = formula(coordinatesOf(i, actual.shape()));
  return isClose(actual, Tensor::fromDoubles(actual.dtype(), actual.shape(), expected));
}

}  // namespace opscope::test
