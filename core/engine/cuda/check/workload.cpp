#include "engine/cuda/check/workload.h"

#include <cmath>

#include "engine/executor.h"

namespace opscope::cuda {
namespace {

double lowestSmall(DType dtype) { return isFloat(dtype) ? -2 : isSignedInteger(dtype) ? -9 : 0; }
double highestSmall(DType dtype) { return isInteger(dtype) ? 10 : 2; }

}  // namespace

Workload::Workload()
    : b(program, [this](Slot slot) {
        return Executor(program, {}).evaluate({&slot, 1}, Task::none())[0];
      }) {}

// SplitMix64 (Steele et al., 2014).
double Workload::uniform() {
  uint64_t bits = drawn_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

std::vector<double> Workload::draw(DType dtype, const Ints& shape, double lowest, double highest) {
  std::vector<double> values(product(shape));
  for (double& value : values) {
    value = lowest + uniform() * (highest - lowest);
    if (!isFloat(dtype)) value = std::floor(value);
  }
  return values;
}

Value Workload::input(DType dtype, const Ints& shape, double lowest, double highest) {
  return b.input(Weight(Tensor::fromDoubles(dtype, shape, draw(dtype, shape, lowest, highest))));
}

Value Workload::input(DType dtype, const Ints& shape) {
  return input(dtype, shape, lowestSmall(dtype), highestSmall(dtype));
}

Value Workload::awkwardInput(DType dtype, const Ints& shape) {
  const std::vector<double> awkward =
      isFloat(dtype) ? std::vector<double>{NAN, INFINITY, -INFINITY, 0, -0.0, 1, -1, 0.5, 2.5, 3, 1e-40}
                     : std::vector<double>{lowestValue(dtype), highestValue(dtype)};
  std::vector<double> values = draw(dtype, shape, lowestSmall(dtype), highestSmall(dtype));
  for (double& value : values) {
    if (uniform() < 0.2)
      value = awkward[static_cast<size_t>(uniform() * static_cast<double>(awkward.size()))];
  }
  return b.input(Weight(Tensor::fromDoubles(dtype, shape, values)));
}

}  // namespace opscope::cuda
