#pragma once

#include "base/error.h"
#include "engine/executor.h"
#include "engine/plan/schedule.h"

namespace opscope::plan {

// Strings have no place on a device.
inline bool staysOnHost(const Tensor& tensor) { return elementSize(tensor.dtype()) == 0; }

// Carries out the steps of one schedule on a device, and holds their buffers.
class ScheduleRunner {
 public:
  ScheduleRunner(const Program& program, Device& device, Schedule schedule);

  const Schedule& schedule() const { return schedule_; }
  const Tensor& buffer(OperationId id) const { return buffers_[id]; }

  // Throws, naming the size, unless the device has that much memory left. Gives what is left over.
  double requireMemory(double bytes) const;

  // Fills a buffer of the step's own, now.
  void compute(const Launch& step);
  // For a step that will run many times, into `result`.
  Kernel bind(const Launch& step, const Tensor& result);
  void releaseExpired(const Launch& step);

  std::vector<Tensor> resultBuffers() const;
  std::vector<Tensor> results() const;  // In host memory.
  RunPlan describe() const;

  // Puts the node's name before an Error that `work` throws.
  template <class Work>
  decltype(auto) blaming(OperationId id, const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      throw atOrigin(program_, schedule_.node(id).slot, error);
    }
  }

  static Error atOrigin(const Program& program, Slot slot, const Error& error);

 private:
  bool runsOnDevice(const KernelGroup& group) const;
  Kernel makeKernel(const Launch& step, const Tensor& result, bool repeated);
  Kernel onHost(const Launch& step, const KernelGroup& group, std::vector<Tensor> inputs,
                const Tensor& result);

  const Program& program_;
  Device& device_;
  Schedule schedule_;
  std::vector<Tensor> buffers_;
};

std::unique_ptr<RepeatedRun> prepareRun(ScheduleRunner machine, Device& device, int threads,
                                        const Task& task);

}  // namespace opscope::plan
