#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/task.h"
#include "engine/device_tensor.h"
#include "engine/execution_options.h"
#include "engine/program.h"

namespace opscope {

// What the engine does to compute some slots from nothing.
struct RunPlan {
  // One primitive. One that only gives its operand another shape or order appears where its elements are
  // copied, if they ever are.
  struct Part {
    Origin origin = -1;
    double flops = 0;
  };

  struct Launch {
    std::vector<Part> parts;
    std::string kernel;  // "Conv+Mul+Add"
    std::string device;
    int64_t resultBytes = 0;
  };

  std::vector<Launch> steps;  // In order, without those that load data or compute constants.
  int64_t peakBytes = 0;      // With every tensor freed after its last use.
};

// A run whose weights are loaded, whose constants are folded and whose buffers are laid out, so that it can
// be repeated. Inputs and random numbers count as changing, and the result cache plays no part.
class RepeatedRun {
 public:
  virtual ~RepeatedRun() = default;

  virtual const RunPlan& plan() const = 0;
  virtual void run(const Task& task) = 0;
  // Runs, and gives the seconds that each step of the plan took.
  virtual std::vector<double> runTimed(const Task& task) = 0;
  // Of the latest run, in host memory. The next run may overwrite them.
  virtual std::vector<Tensor> results() = 0;
};

// A slot's elements, with its axes in the order in which they lie in memory.
struct StoredResult {
  Tensor buffer;  // On the device. Axis i is the slot's axis order[i].
  Ints order;
  bool constant = false;  // It depends on Constants alone.
};

// The values that a run starts from; null for a slot that it must compute.
using KnownResults = std::function<const StoredResult*(Slot)>;

// Computes slots of a program on a device. The program may grow between calls.
class Executor {
 public:
  // Throws if the device is not available.
  Executor(const Program& program, const ExecutionOptions& options);
  Executor(const Program& program, const ExecutionOptions& options, std::shared_ptr<Device> device);
  ~Executor();

  // Runs only what the slots depend on and what is not cached. The tensors are in host memory. A run that
  // cannot fit in memory is refused before it starts.
  std::vector<Tensor> evaluate(std::span<const Slot> slots, const Task& task);
  // The same, but leaves the results where they were computed.
  std::vector<DeviceTensor> evaluateOnDevice(std::span<const Slot> slots, const Task& task);
  // Starts from what the caller holds and leaves the cache alone. The result is not copied into another
  // order.
  StoredResult evaluateFrom(Slot slot, const KnownResults& known, const Task& task);
  const std::shared_ptr<Device>& device() const;

  RunPlan plan(std::span<const Slot> slots) const;
  // The executor must outlive the run.
  std::unique_ptr<RepeatedRun> prepare(std::span<const Slot> slots, const Task& task);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opscope
