#include <algorithm>
#include <chrono>
#include <filesystem>

#include "core/cuda/support/networks.h"
#include "engine/cuda/check/device_check.h"
#include "engine/cuda/cuda_device.h"
#include "engine/cuda/gpu.h"
#include "engine/executor.h"

// The checks and the benchmark for a real GPU. It needs no model file, Qt, protobuf or Graphviz.
namespace opscope::test {
namespace {

using cuda::Check;
using cuda::Workload;

constexpr int exitSkipped = 77;
constexpr int64_t side = 16384;  // A float32 square of this side is 1 GiB, far more than a GPU's cache.

std::vector<Check> networks() {
  constexpr double slack = 500;
  return {{"lstm", [](Workload& work) { addLstm(work, 128, 1024, 5); }, slack},
          {"separable_conv", [](Workload& work) { addSeparableConv(work, 128, 224); }, slack},
          {"bert_base", [](Workload& work) { addBertEncoder(work, 128, 12, 12); }, slack},
          {"resnet50", [](Workload& work) { addResNet50(work, 224, 64); }, slack}};
}

int check(const std::shared_ptr<Device>& device, bool withLargePrograms) {
  std::vector<cuda::CheckResult> results = cuda::checkDevice(device);
  if (withLargePrograms) {
    for (const Check& network : networks()) results.push_back(cuda::runCheck(device, network));
    results.push_back(cuda::runCheck(device, {"more than 2^31 elements", addHugeTensors}));
  }
  int failures = 0;
  for (const cuda::CheckResult& result : results) {
    fmt::print("{}  {}  {}\n", result.failure.empty() ? "passed" : "FAILED", result.name, result.failure);
    failures += result.failure.empty() ? 0 : 1;
  }
  return failures == 0 ? 0 : 1;
}

// By the host's clock, as torch_peer.py measures. `work` waits for the GPU.
double medianSeconds(const std::function<void()>& work) {
  constexpr int warmUps = 5, runs = 31;
  std::vector<double> seconds;
  for (int i = 0; i < warmUps + runs; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    if (i >= warmUps)
      seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[runs / 2];
}

double secondsToRun(const std::shared_ptr<Device>& device, const Workload& work) {
  Executor executor(work.program, {}, device);
  std::vector<double> seconds;
  for (const RunTimes& run : executor.time(work.results, 0, Task::none())) seconds.push_back(run.seconds);
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2];
}

void measureBandwidth(cuda::Gpu& gpu, const std::shared_ptr<Device>& device) {
  struct Pass {
    std::string name;
    double traffic;  // In units of the tensor's size.
    Value (*build)(Builder&, Value);
  };
  const std::vector<Pass> passes = {
      {"add", 2, [](Builder&, Value x) { return x + 1; }},
      {"scale, shift, relu", 2, [](Builder& b, Value x) { return b.unary(UnaryKind::Relu, x * 3 + 1); }},
      {"sum of rows", 1, [](Builder& b, Value x) { return b.reduce(ReduceKind::Sum, x, {1}, false); }},
      {"sum of columns", 1, [](Builder& b, Value x) { return b.reduce(ReduceKind::Sum, x, {0}, false); }},
      {"transpose", 2,
       [](Builder& b, Value x) {
         return b.transpose(x, {1, 0});
       }},
      {"softmax", 2, [](Builder& b, Value x) { return b.softmax(x, 1); }}};
  Workload work;
  const Tensor values =
      work.b.evaluate(work.b.random(Distribution::Uniform, DType::Float32, {side, side}, 1, {0, 0}));
  const Value x = work.b.input(Weight(values));
  const Tensor source = device->upload(values);
  Tensor target = device->allocate(values.dtype(), values.shape());
  const double gigabytes = static_cast<double>(values.byteSize()) / 1e9;
  const double ceiling = 2 * gigabytes / medianSeconds([&] {
                           gpu.copy(target.mutableData(), source.data(), source.byteSize());
                           gpu.finish();
                         });
  fmt::print("{:<20} {:7.0f} GB/s\n", "copy", ceiling);
  for (const Pass& pass : passes) {
    work.results = {pass.build(work.b, x).slot()};
    const double rate = pass.traffic * gigabytes / secondsToRun(device, work);
    fmt::print("{:<20} {:7.0f} GB/s  {:3.0f}% of the copy\n", pass.name, rate, 100 * rate / ceiling);
  }
}

void measureNetworks(const std::shared_ptr<Device>& device) {
  for (const Check& network : networks()) {
    Workload work;
    network.build(work);
    fmt::print("{:<20} {:7.3f} ms\n", network.name, 1e3 * secondsToRun(device, work));
  }
}

int run(const std::string& mode) {
  std::shared_ptr<cuda::Gpu> gpu;
  try {
    gpu = cuda::openGpu();
  } catch (const Error& error) {
    // Only a machine without a GPU is an excuse. The second file is that of WSL.
    if (error.kind != ErrorKind::Unsupported || std::filesystem::exists("/dev/nvidia0") ||
        std::filesystem::exists("/dev/dxg"))
      throw;
    fmt::print("SKIPPED: {}\n", error.what());
    return exitSkipped;
  }
  fmt::print("{}\n", gpu->description());
  const std::shared_ptr<Device> device = cuda::makeDevice(gpu);
  if (mode == "check" || mode == "kernels") return check(device, mode == "check");
  if (mode == "bandwidth") measureBandwidth(*gpu, device);
  if (mode == "networks") measureNetworks(device);
  return 0;
}

}  // namespace
}  // namespace opscope::test

int main(int argc, char** argv) try {
  const std::string mode = argc == 2 ? argv[1] : "";
  if (mode != "check" && mode != "kernels" && mode != "bandwidth" && mode != "networks")
    opscope::malformed("usage: gpu_check check|kernels|bandwidth|networks");
  return opscope::test::run(mode);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
