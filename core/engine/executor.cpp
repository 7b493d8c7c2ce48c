#include "engine/executor.h"

#include <algorithm>

#include "base/parallel.h"
#include "engine/cpu/compute.h"
#include "engine/plan/memory.h"
#include "engine/plan/result_cache.h"
#include "engine/plan/schedule_runner.h"

namespace opscope {

struct Executor::State {
  const Program& program;
  ExecutionOptions options;
  std::shared_ptr<Device> device;
  plan::ResultCache cache;
  std::vector<int32_t> readers;  // Of each slot, among the first `counted` instructions.
  size_t counted = 0;
  double uncheckedBytes = 0;

  plan::ScheduleRunner runnerFor(std::span<const Slot> slots, const plan::History* history,
                                 plan::ResultOrder order = plan::ResultOrder::RowMajor) const {
    return {program, *device,
            makeSchedule(buildDataflow(program, slots, options.fusion, history, order), options.fusion)};
  }

  void countReaders() {
    readers.resize(program.slots.size());
    for (; counted < program.instructions.size(); ++counted) {
      for (const Slot operand : program.instructions[counted].operands) ++readers[operand];
    }
  }

  // The cache gives way to the run, and takes at most half of what that leaves.
  void makeRoom(const plan::ScheduleRunner& machine) {
    constexpr double worthAsking = 8 << 20;  // Asking the system takes longer than a small run.
    const double needed = estimateMemory(machine.schedule()).peakBytes;
    uncheckedBytes += needed;
    if (uncheckedBytes < worthAsking) return;
    uncheckedBytes = 0;
    auto spare = static_cast<double>(device->availableBytes()) - needed;
    if (spare < 0) {
      cache.setBudget(0);
      spare = machine.requireMemory(needed);
    }
    cache.setBudget(std::min(options.cacheBytes, (cache.bytes() + static_cast<int64_t>(spare)) / 2));
  }

  void remember(const plan::Operation& node, const Tensor& buffer) {
    // The one element that stands for a repeated constant is not that constant.
    if (node.kind == plan::Operation::Kind::Cached || node.shape.size() != node.order.size()) return;
    // Weights would crowd out everything else, and few are read twice.
    if ((node.constant || node.kind == plan::Operation::Kind::Load) && !node.kept) return;
    cache.insert(node.slot, {buffer, node.order, node.constant});
  }

  void carryOut(plan::ScheduleRunner& machine, bool remembering, const Task& task) {
    makeRoom(machine);
    const plan::Schedule& schedule = machine.schedule();
    for (size_t i = 0; i < schedule.steps.size(); ++i) {
      const double done = static_cast<double>(i) / static_cast<double>(schedule.steps.size());
      remembering ? task.report("Running", done) : task.throwIfCancelled();
      const plan::Launch& step = schedule.steps[i];
      machine.compute(step);
      if (remembering) remember(schedule.node(step.result()), machine.buffer(step.result()));
      machine.releaseExpired(step);
    }
  }

  plan::ScheduleRunner run(std::span<const Slot> slots, const Task& task) {
    countReaders();
    const plan::History history{[this](Slot slot) { return cache.find(slot); }, readers};
    plan::ScheduleRunner machine = runnerFor(slots, options.cacheBytes > 0 ? &history : nullptr);
    carryOut(machine, true, task);
    return machine;
  }

  // A result whose size nobody knows yet cannot be planned.
  Tensor runUnsized(Slot slot, const Task& task) {
    if (const StoredResult* cached = cache.find(slot)) return device->download(cached->buffer);
    const Instruction& instruction = program.producer(slot);
    const std::vector<Tensor> operands = run(instruction.operands, task).results();
    try {
      const std::vector<Tensor> results = cpu::compute(instruction.primitive, operands, {});
      Tensor wanted;
      for (size_t i = 0; i < results.size(); ++i) {
        cache.insert(instruction.results[i], {device->upload(results[i]), identityOrder(results[i].rank())});
        if (instruction.results[i] == slot) wanted = results[i];
      }
      return wanted;
    } catch (const Error& error) {
      throw plan::ScheduleRunner::atOrigin(program, slot, error);
    }
  }
};

Executor::Executor(const Program& program, const ExecutionOptions& options)
    : Executor(program, options, openDevice(options.device)) {}

Executor::Executor(const Program& program, const ExecutionOptions& options, std::shared_ptr<Device> device)
    : state_(new State{program, options, std::move(device)}) {
  state_->cache.setBudget(options.cacheBytes);
}

Executor::~Executor() = default;

std::vector<Tensor> Executor::evaluate(std::span<const Slot> slots, const Task& task) {
  std::vector<Tensor> results;
  results.reserve(slots.size());
  for (const DeviceTensor& result : evaluateOnDevice(slots, task)) results.push_back(result.download());
  return results;
}

std::vector<DeviceTensor> Executor::evaluateOnDevice(std::span<const Slot> slots, const Task& task) {
  const ThreadCount threads(state_->options.threads);
  const auto isSized = [&](Slot slot) {
    return state_->program.type(slot).isConcrete() || !decidesSizes(state_->program.producer(slot).primitive);
  };
  std::vector<Slot> sized;
  std::copy_if(slots.begin(), slots.end(), std::back_inserter(sized), isSized);
  try {
    const std::vector<Tensor> buffers = state_->run(sized, task).resultBuffers();
    std::vector<DeviceTensor> results;
    results.reserve(slots.size());
    auto next = buffers.begin();
    for (const Slot slot : slots) {
      const Tensor result = isSized(slot) ? *next++ : state_->runUnsized(slot, task);
      const bool onDevice = isSized(slot) && !plan::staysOnHost(result);
      results.push_back(onDevice ? DeviceTensor{state_->device, result} : DeviceTensor::onHost(result));
    }
    return results;
  } catch (const std::bad_alloc&) {
    overLimit("the run is out of memory");
  }
}

StoredResult Executor::evaluateFrom(Slot slot, const KnownResults& known, const Task& task) {
  const ThreadCount threads(state_->options.threads);
  const plan::History history{known, {}};
  try {
    plan::ScheduleRunner machine = state_->runnerFor({&slot, 1}, &history, plan::ResultOrder::AsComputed);
    state_->carryOut(machine, false, task);
    const plan::Dataflow& flow = machine.schedule().flow;
    return {machine.resultBuffers()[0], flow.orders[0], flow.nodes[flow.results[0].node].constant};
  } catch (const std::bad_alloc&) {
    overLimit("the run is out of memory");
  }
}

const std::shared_ptr<Device>& Executor::device() const { return state_->device; }

RunPlan Executor::plan(std::span<const Slot> slots) const {
  return state_->runnerFor(slots, nullptr).describe();
}

std::unique_ptr<RepeatedRun> Executor::prepare(std::span<const Slot> slots, const Task& task) {
  // What lowering left in the cache is of no use to the run.
  state_->cache.setBudget(0);
  state_->cache.setBudget(state_->options.cacheBytes);
  return prepareRun(state_->runnerFor(slots, nullptr), *state_->device, state_->options.threads, task);
}

}  // namespace opscope
