#include "base/parallel.h"
#include "engine/plan/machine.h"
#include "engine/plan/memory.h"

namespace opscope::plan {
namespace {

// The constants and inputs that changing steps read stay in memory.
double residentBytes(const Schedule& schedule, const Arena& arena) {
  std::vector<bool> counted(schedule.flow.nodes.size());
  double bytes = 0;
  for (const Step& step : schedule.steps) {
    if (schedule.isFixed(step)) continue;
    for (const NodeId input : step.inputs) {
      if (arena.offsets[input] < 0 && !counted[input]) bytes += schedule.node(input).bytes();
      counted[input] = true;
    }
  }
  return bytes;
}

class BoundRun : public RepeatedRun {
 public:
  BoundRun(Machine machine, Device& device, int threads, const Task& task)
      : machine_(std::move(machine)), device_(device), threads_(threads), plan_(machine_.describe()) {
    const ThreadCount count(threads_);
    const Schedule& schedule = machine_.schedule();
    machine_.requireMemory(estimateMemory(schedule).peakBytes);
    const Arena arena = layOutArena(schedule);
    machine_.requireMemory(static_cast<double>(arena.bytes) + residentBytes(schedule, arena));
    Tensor memory = device_.allocate(DType::UInt8, {arena.bytes});
    for (size_t i = 0; i < schedule.steps.size(); ++i) {
      task.report("Preparing", static_cast<double>(i) / static_cast<double>(schedule.steps.size()));
      const Step& step = schedule.steps[i];
      if (schedule.isFixed(step)) {
        machine_.compute(step);
      } else {
        const Node& node = schedule.node(step.result());
        void* place = static_cast<std::byte*>(memory.mutableData()) + arena.offsets[step.result()];
        kernels_.emplace_back(step.result(),
                              machine_.bind(step, Tensor(node.dtype, node.shape, {memory.storage(), place})));
      }
      machine_.releaseExpired(step);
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

  std::vector<Tensor> results() override { return machine_.results(); }

 private:
  void runKernels(const Task& task, const std::function<void()>& afterEach) {
    const ThreadCount count(threads_);
    for (const auto& [node, kernel] : kernels_) {
      task.throwIfCancelled();
      machine_.blaming(node, kernel);
      afterEach();
    }
  }

  Machine machine_;
  Device& device_;
  int threads_;
  RunPlan plan_;
  std::vector<std::pair<NodeId, Kernel>> kernels_;
};

}  // namespace

std::unique_ptr<RepeatedRun> prepareRun(Machine machine, Device& device, int threads, const Task& task) {
  return std::make_unique<BoundRun>(std::move(machine), device, threads, task);
}

}  // namespace opscope::plan
