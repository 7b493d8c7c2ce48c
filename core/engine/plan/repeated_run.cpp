#include "base/parallel.h"
#include "engine/plan/memory.h"
#include "engine/plan/schedule_runner.h"

namespace opscope::plan {
namespace {

// The constants and inputs that changing steps read stay in memory.
double residentBytes(const Schedule& schedule, const Arena& arena) {
  std::vector<bool> counted(schedule.flow.nodes.size());
  double bytes = 0;
  for (const Launch& step : schedule.steps) {
    if (schedule.isFixed(step)) continue;
    for (const OperationId input : step.inputs) {
      if (arena.offsets[input] < 0 && !counted[input]) bytes += schedule.node(input).bytes();
      counted[input] = true;
    }
  }
  return bytes;
}

class BoundRun : public RepeatedRun {
 public:
  BoundRun(ScheduleRunner machine, Device& device, int threads, const Task& task)
      : runner_(std::move(machine)), device_(device), threads_(threads), plan_(runner_.describe()) {
    const ThreadCount count(threads_);
    const Schedule& schedule = runner_.schedule();
    runner_.requireMemory(estimateMemory(schedule).peakBytes);
    const Arena arena = layOutArena(schedule);
    runner_.requireMemory(static_cast<double>(arena.bytes) + residentBytes(schedule, arena));
    Tensor memory = device_.allocate(DType::UInt8, {arena.bytes});
    for (size_t i = 0; i < schedule.steps.size(); ++i) {
      task.report("Preparing", static_cast<double>(i) / static_cast<double>(schedule.steps.size()));
      const Launch& step = schedule.steps[i];
      if (schedule.isFixed(step)) {
        runner_.compute(step);
      } else {
        const Operation& node = schedule.node(step.result());
        void* place = static_cast<std::byte*>(memory.mutableData()) + arena.offsets[step.result()];
        kernels_.emplace_back(step.result(),
                              runner_.bind(step, Tensor(node.dtype, node.shape, {memory.storage(), place})));
      }
      runner_.releaseExpired(step);
    }
  }

  const RunPlan& plan() const override { return plan_; }

  void run(const Task& task) override {
    runKernels(task, [] {});
    device_.finish();
  }

  std::vector<double> runTimed(const Task& task) override {
    return device_.time([&](const std::function<void()>& mark) { runKernels(task, mark); });
  }

  std::vector<Tensor> results() override { return runner_.results(); }

 private:
  void runKernels(const Task& task, const std::function<void()>& afterEach) {
    const ThreadCount count(threads_);
    for (const auto& [node, kernel] : kernels_) {
      task.throwIfCancelled();
      runner_.blaming(node, kernel);
      afterEach();
    }
  }

  ScheduleRunner runner_;
  Device& device_;
  int threads_;
  RunPlan plan_;
  std::vector<std::pair<OperationId, Kernel>> kernels_;
};

}  // namespace

std::unique_ptr<RepeatedRun> prepareRun(ScheduleRunner machine, Device& device, int threads,
                                        const Task& task) {
  return std::make_unique<BoundRun>(std::move(machine), device, threads, task);
}

}  // namespace opscope::plan
