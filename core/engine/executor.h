#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/task.h"
#include "engine/device_tensor.h"
#include "engine/execution_options.h"
#include "engine/tensor_cache.h"

namespace opscope {

// What the engine does to compute some slots from nothing.
struct RunPlan {
  // One primitive. One that only gives its operand another shape or order appears where its elements are
  // copied, if they ever are.
  struct Part {
    StepNumber origin = -1;
    double flops = 0;
  };

  struct Launch {
    std::vector<Part> parts;
    std::string kernel;  // "Conv+Mul+Add"
    std::string device;
    int64_t resultBytes = 0;
  };

  std::vector<Launch> steps;      // In order, without those that load data or compute constants.
  int64_t peakBytes = 0;          // With every tensor freed after its last use.
  int64_t expandingProducts = 0;  // Their narrow weights are expanded, as the device cannot decode them.
};

struct RunTimes {
  double seconds = 0;
  std::vector<double> launchSeconds;  // For each step of the plan, from a further run that has timers.
};

// The values that a run starts from; null for a slot that it must compute.
using KnownResults = std::function<const StoredResult*(Slot)>;

// Computes slots of a program on a device. The program may grow between calls.
class Executor {
 public:
  // Without a device it opens the one that the options name, and throws if that is not available. Prepared
  // weights stay in the device's cache for other executors as long as `weightsOwner` lives.
  Executor(const Program& program, const ExecutionOptions& options, std::shared_ptr<Device> device = nullptr,
           std::weak_ptr<const void> weightsOwner = {});
  ~Executor();

  // For a program that has been emptied. What is computed again in the same way is still found in the cache.
  void forgetProgram();

  // Runs only what the slots depend on and what is not cached. The tensors are in host memory. A run that
  // cannot fit in memory is refused before it starts. It always keeps the weights, since a rule that asks
  // for a value is seldom the last to.
  std::vector<Tensor> evaluate(std::span<const Slot> slots, const Task& task);
  // The same, but leaves the results where they were computed.
  std::vector<DeviceTensor> evaluateOnDevice(std::span<const Slot> slots, const Task& task);
  // Starts from what the caller holds and keeps no result. The result is not copied into another
  // order.
  StoredResult evaluateFrom(Slot slot, const KnownResults& known, const Task& task);
  const std::shared_ptr<Device>& device() const;
  bool keepsWeights() const;

  RunPlan plan(std::span<const Slot> slots) const;
  // Plans once, then runs as the others do when the weights are prepared and no result is cached. With
  // `repeats` 0, as often as fits in about a second, from 3 to 100 times.
  std::vector<RunTimes> time(std::span<const Slot> slots, int repeats, const Task& task);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opscope
