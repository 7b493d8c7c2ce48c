#include "engine/cuda/check/device_check.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/limits.h"
#include "engine/executor.h"
#include "tensor/search.h"

namespace opscope::cuda {
namespace {

double usualError(DType dtype) {
  switch (dtype) {
    case DType::Float64: return 1e-13;
    case DType::Float32: return 2e-6;
    case DType::Float16: return 1e-3;
    default: return 8e-3;
  }
}

bool agree(double actual, double expected, double margin) {
  if (std::isnan(expected)) return std::isnan(actual);
  return actual == expected || (std::isfinite(expected) && std::abs(actual - expected) <= margin);
}

std::string errorOf(Executor& executor, Slot slot) {
  try {
    executor.evaluate({&slot, 1}, Task::none());
    return "no error";
  } catch (const Error& error) {
    return error.what();
  }
}

std::string compareErrors(const Workload& work, Executor& onDevice, Executor& onCpu) {
  for (const Slot slot : work.results) {
    const std::string actual = errorOf(onDevice, slot), expected = errorOf(onCpu, slot);
    if (actual != expected || actual == "no error")
      return fmt::format("got '{}', and the CPU '{}'", actual, expected);
  }
  return {};
}

std::string compareResults(const Workload& work, const Check& check, Executor& onDevice, Executor& onCpu) {
  const std::vector<Tensor> actual = onDevice.evaluate(work.results, Task::none());
  const std::vector<Tensor> expected = onCpu.evaluate(work.results, Task::none());
  for (size_t i = 0; i < actual.size(); ++i) {
    const std::string difference =
        describeDifference(actual[i], expected[i], check.slack * usualError(expected[i].dtype()));
    if (difference.empty()) continue;
    return fmt::format("result {} ({}, {}): {}", i,
                       primitiveName(work.program.producer(work.results[i]).primitive),
                       expected[i].type().toString(), difference);
  }
  if (check.usesCpu) return {};
  for (const RunPlan::Launch& step : onDevice.plan(work.results).steps) {
    if (step.device == "cpu") return step.kernel + " ran on the CPU";
  }
  return {};
}

std::string compareStatistics(Device& device, const Tensor& tensor) {
  const Tensor buffer = device.upload(tensor);
  const Statistics actual = device.statistics(buffer), expected = computeStatistics(tensor);
  const double margin = 1e-12 * std::max(std::abs(expected.min), std::abs(expected.max));
  const bool same = actual.count == expected.count && actual.nan == expected.nan &&
                    actual.inf == expected.inf && actual.zeros == expected.zeros &&
                    agree(actual.min, expected.min, 0) && agree(actual.max, expected.max, 0) &&
                    agree(actual.mean, expected.mean, margin) &&
                    agree(actual.std, expected.std, 1e-6 * expected.std);
  if (!same) return "the statistics of " + tensor.type().toString() + " differ";
  for (const int bins : {1, 16, 1000}) {
    if (device.histogram(buffer, expected.min, expected.max, bins) !=
        computeHistogram(tensor, expected.min, expected.max, bins)) {
      return fmt::format("the histogram of {} in {} bins differs", tensor.type().toString(), bins);
    }
  }
  return {};
}

std::string compareSearches(Device& device, const Tensor& tensor) {
  const Tensor buffer = device.upload(tensor);
  const Task& task = Task::none();
  if (device.largest(buffer, 20, task) != findLargest(tensor, 20, task))
    return "the largest elements of " + tensor.type().toString() + " differ";
  for (const int64_t start : {int64_t{0}, tensor.size() / 2, tensor.size()}) {
    if (device.nonFinite(buffer, start, task) != findNonFinite(tensor, start, task))
      return fmt::format("the first NaN or Inf of {} from {} on differs", tensor.type().toString(), start);
  }
  return {};
}

CheckResult outcomeOf(const std::string& name, const Workload& work,
                      const std::function<std::string()>& compare) {
  try {
    return {name, std::ssize(work.results), compare()};
  } catch (const Error& error) {
    return {name, std::ssize(work.results), error.what()};
  }
}

CheckResult checkTiming(const std::shared_ptr<Device>& device) {
  Workload work;
  work.add(work.b.softmax(work.input(DType::Float32, {64, 512}) + 1, 1));
  return outcomeOf("timing", work, [&] {
    Executor executor(work.program, {}, device);
    const std::vector<double> seconds = executor.time(work.results, 1, Task::none()).at(0).launchSeconds;
    const bool areSound = seconds.size() == executor.plan(work.results).steps.size() &&
                          std::ranges::all_of(seconds, [](double time) { return time > 0 && time < 60; });
    return areSound ? "" : "not every kernel has a time";
  });
}

CheckResult checkRecovery(const std::shared_ptr<Device>& device) {
  const Check after{"running out of memory, and going on",
                    [](Workload& work) { work.add(work.input(DType::Float32, {1000}) + 1); }};
  try {
    const int64_t tooMuch = device->availableBytes() + (int64_t{1} << 30),
                  piece = std::min(tooMuch, limits::tensorBytes / 2);
    for (std::vector<Tensor> held; std::ssize(held) * piece < tooMuch;)
      held.push_back(device->allocate(DType::UInt8, {piece}));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Limit) return {after.name, 1, error.what()};
  }
  return runCheck(device, after);  // A driver that lends the host's memory does not run out.
}

}  // namespace

std::string describeDifference(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape())
    return "it is " + actual.type().toString();
  if (expected.size() == 0 || std::memcmp(actual.data(), expected.data(), expected.byteSize()) == 0)
    return {};
  if (!isReal(expected.dtype())) return "the bytes differ";
  const bool floats = isFloat(expected.dtype());
  const std::vector<double> got = actual.toDoubles(), wanted = expected.toDoubles();
  for (size_t i = 0; i < got.size(); ++i) {
    if (!agree(got[i], wanted[i], floats ? tolerance * std::max(std::abs(wanted[i]), 1.0) : 0)) {
      return fmt::format("element {} is {}, but {} on the CPU", i, got[i], wanted[i]);
    }
  }
  return floats ? "" : "the low bits differ";
}

CheckResult runCheck(const std::shared_ptr<Device>& device, const Check& check) {
  Workload work;
  check.build(work);
  return outcomeOf(check.name, work, [&] {
    Executor onDevice(work.program, {}, device), onCpu(work.program, {});
    return check.fails ? compareErrors(work, onDevice, onCpu) : compareResults(work, check, onDevice, onCpu);
  });
}

CheckResult checkStatistics(const std::shared_ptr<Device>& device) {
  using enum DType;
  Workload work;
  for (const DType dtype : {Float32, Float64, Float16, BFloat16, Int8, UInt16, Int64, UInt64, Bool, Int4}) {
    work.add(work.awkwardInput(dtype, {9001}));
  }
  work.add(work.input(Float64, {5000}, 1e9, 1e9 + 1));
  work.add(work.input(Float64, {300}, -1e300, 1e300));
  work.add(work.input(Float32, {40000}, 1e4, 1e4 + 1));
  work.add(work.input(Float32, {3000}, 1e38, 3e38));
  work.add(work.input(Float32, {300}, -1e-40, 1e-40));
  work.add(work.input(Float32, {3}) * NAN);
  work.add(work.input(Float32, {0}));
  return outcomeOf("statistics, histograms and searches", work, [&] {
    std::string failure;
    for (const Tensor& tensor : Executor(work.program, {}).evaluate(work.results, Task::none())) {
      if (failure.empty()) failure = compareStatistics(*device, tensor);
      if (failure.empty()) failure = compareSearches(*device, tensor);
    }
    return failure;
  });
}

std::vector<CheckResult> checkDevice(const std::shared_ptr<Device>& device) {
  std::vector<CheckResult> results;
  for (const Check& check : primitiveChecks()) results.push_back(runCheck(device, check));
  for (const auto check : {checkStatistics, checkTiming, checkRecovery}) results.push_back(check(device));
  return results;
}

}  // namespace opscope::cuda
