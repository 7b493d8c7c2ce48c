#pragma once

#include <map>

#include "base/error.h"
#include "engine/executor.h"
#include "engine/plan/schedule.h"

namespace opscope::plan {

// Strings have no place on a device.
inline bool staysOnHost(const Tensor& tensor) { return elementSize(tensor.dtype()) == 0; }

// Puts the name of the slot's node before an error.
Error atOrigin(const Program& program, Slot slot, const Error& error);

// Where a run finds the weights that earlier ones have read, decoded and packed, and leaves its own. `form`
// is a device's packedForm, or empty for the operation's plain buffer.
struct PreparedWeights {
  std::function<Tensor(const Operation&, const Ints& form)> find;  // Not valid() if it is not there.
  std::function<void(const Operation&, const Ints& form, const Tensor&)> keep;  // Null to keep nothing.
};

// Carries out one schedule on a device, as often as it is asked to.
class ScheduleRunner {
 public:
  ScheduleRunner(const Program& program, Device& device, Schedule schedule, PreparedWeights weights);

  const Schedule& schedule() const { return schedule_; }
  const Tensor& buffer(OperationId id) const { return buffers_[id]; }

  // Calls `after` on each launch that it has made, while the result is still there. It leaves out those that
  // only lead to weights which are prepared.
  void run(const std::function<void(size_t launch)>& after);

  std::vector<Tensor> resultBuffers() const;
  RunPlan describe() const;

 private:
  void choosePackedForms();
  const Ints& formOf(size_t launch, size_t input) const;
  std::vector<bool> takePrepared();
  Tensor compute(size_t index);
  Tensor computeLoop(const Launch& launch);
  Tensor packedWeights(size_t index, const KernelGroup& group);
  bool runsOnDevice(const KernelGroup& group) const;
  void runOnHost(const Launch& launch, const KernelGroup& group, const std::vector<Tensor>& inputs,
                 const Tensor& result);

  const Program& program_;
  Device& device_;
  Schedule schedule_;
  PreparedWeights weights_;
  std::unordered_map<size_t, Ints> forms_;  // By launch, where it takes its second input packed.
  std::vector<Tensor> buffers_;
  std::unordered_map<OperationId, std::map<Ints, Tensor>> packed_;  // By form.
  std::vector<bool> isWorthKeeping_;  // By operation: what changes reads its plain buffer.
};

}  // namespace opscope::plan
