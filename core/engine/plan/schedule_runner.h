#pragma once

#include "base/error.h"
#include "engine/executor.h"
#include "engine/plan/schedule.h"

namespace opscope::plan {

// Strings have no place on a device.
inline bool staysOnHost(const Tensor& tensor) { return elementSize(tensor.dtype()) == 0; }

// Puts the name of the slot's node before an error.
Error atOrigin(const Program& program, Slot slot, const Error& error);

// Where a run finds the weights that earlier ones have read, decoded and packed, and leaves its own.
struct PreparedWeights {
  std::function<Fingerprint(const Operation&)> keyOf;
  std::function<Tensor(const Fingerprint&)> find;  // Not valid() if it is not there.
  std::function<void(const Operation&, const Fingerprint&, const Tensor&)> keep;  // Null to keep nothing.
};

// Carries out one schedule on a device, as often as it is asked to. From the second run on, it holds on to
// the kernels that it has prepared.
class ScheduleRunner {
 public:
  ScheduleRunner(const Program& program, Device& device, Schedule schedule, PreparedWeights weights);

  const Schedule& schedule() const { return schedule_; }
  Tensor buffer(OperationId id) const;

  // Calls `after` on each launch that it has made, while the result is still there. It leaves out those that
  // only lead to weights which are prepared.
  void run(const std::function<void(size_t launch)>& after);

  // Of the last run. They can be taken once.
  std::vector<Tensor> takeResults();
  RunPlan describe() const;

 private:
  // The elements of an operation, or packed weights, during a run.
  struct Buffer {
    std::shared_ptr<void> storage;
    bool isReady = false;
    bool isNeeded = false;
    bool isWorthKeeping = false;
    std::weak_ptr<void> inCache;  // Spares later runs the search.
  };

  // Weights in one of the device's packed forms.
  struct Packing {
    std::vector<OperationId> sources;
    Ints form;
    size_t lastLaunch = 0;
    Buffer buffer;
    Tensor type;  // Without elements.
  };

  struct PreparedLaunch {
    Device::Kernel kernel;
    std::vector<Tensor> inputs;  // Between runs, these and the result have no elements.
    Tensor result;
  };

  void choosePackings();
  Fingerprint keyOf(const Packing& packing) const;
  void takePrepared();
  void take(OperationId id);
  void take(Packing& packing);
  void pack(Packing& packing, const KernelGroup& group);
  Tensor load(const Launch& launch);
  std::shared_ptr<void> compute(size_t index);
  PreparedLaunch prepare(size_t index) const;
  std::shared_ptr<void> computeLoop(const Launch& launch);
  bool runsOnDevice(const KernelGroup& group) const;

  const Program& program_;
  Device& device_;
  Schedule schedule_;
  PreparedWeights weights_;
  std::vector<Buffer> buffers_;  // By operation.
  std::vector<Packing> packings_;
  std::vector<int32_t> packingOf_;        // By launch; -1 where it takes its weights as they are.
  std::vector<PreparedLaunch> launches_;  // Empty in the first run.
  bool hasRun_ = false;
};

}  // namespace opscope::plan
