#pragma once

#include "engine/cuda/check/workload.h"
#include "engine/device.h"

// Compares a device with the CPU. `opscope devices --check` runs this on a GPU, and the tests on the host
// twin.
namespace opscope::cuda {

struct Check {
  std::string name;
  void (*build)(Workload&);
  // Floats may differ by this many times their type's usual rounding error. Integers must be equal.
  double slack = 1;
  bool usesCpu = false;  // Otherwise a group that the device leaves to the CPU is a failure.
  bool fails = false;    // Each result must give the CPU's error.
};

struct CheckResult {
  std::string name;
  int64_t tensors = 0;
  std::string failure;  // Empty if it passed.
};

// Between them they launch every kernel but those of checkStatistics.
std::vector<Check> primitiveChecks();

CheckResult runCheck(const std::shared_ptr<Device>& device, const Check& check);
CheckResult checkStatistics(const std::shared_ptr<Device>& device);
// Both of the above, then timing, and recovery from running out of memory.
std::vector<CheckResult> checkDevice(const std::shared_ptr<Device>& device);

// Empty if each element is within tolerance * max(|expected|, 1). NaN equals NaN, and integers must be equal.
std::string describeDifference(const Tensor& actual, const Tensor& expected, double tolerance);

}  // namespace opscope::cuda
