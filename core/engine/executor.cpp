#include "engine/executor.h"

#include <algorithm>
#include <chrono>

#include "base/cancel_scope.h"
#include "base/parallel.h"
#include "base/text.h"
#include "engine/cpu/compute.h"
#include "engine/plan/memory.h"
#include "engine/plan/schedule_runner.h"

namespace opscope {

using Shelf = TensorCache::Shelf;

struct Executor::State {
  const Program& program;
  ExecutionOptions options;
  std::shared_ptr<Device> device;
  std::weak_ptr<const void> weightsOwner;
  std::shared_ptr<const void> resultsOwner = std::make_shared<char>();
  SlotFingerprints prints{program};
  std::vector<int32_t> readers;  // Of each slot, among the first `counted` instructions.
  size_t counted = 0;
  double uncheckedBytes = 0;

  struct Request {
    std::vector<Slot> slots;
    plan::ScheduleRunner runner;
    plan::MemoryNeed need = estimateMemory(runner.schedule());
  };
  // Where no result is kept, the same request has the same plan.
  std::unique_ptr<Request> lastRequest;

  plan::PreparedWeights preparedWeights(bool keeps) {
    plan::PreparedWeights weights{
        [this](const plan::Operation& operation) {
          return prints.of(operation.slot).add(operation.order).add(operation.shape);
        },
        [this](const Fingerprint& key) {
          return device->cache.find(Shelf::Weights, key).value_or(StoredResult()).buffer;
        }};
    if (!keeps) return weights;
    weights.keep = [this](const plan::Operation& operation, const Fingerprint& key, const Tensor& buffer) {
      // What was fed is of no use to another session.
      const auto* input = std::get_if<prim::Input>(&program.producer(operation.slot).primitive);
      const bool wasFed = input != nullptr && input->data.heldTensor().valid();
      device->cache.insert(Shelf::Weights, key, {buffer},
                           wasFed || weightsOwner.expired() ? resultsOwner : weightsOwner);
    };
    return weights;
  }

  plan::ScheduleRunner runnerFor(std::span<const Slot> slots, const plan::History* history, bool keepsWeights,
                                 plan::ResultOrder order = plan::ResultOrder::RowMajor) {
    const plan::Weights weights = device->decodesWeights() ? plan::Weights::Encoded : plan::Weights::Expanded;
    return {
        program, *device,
        makeSchedule(buildDataflow(program, slots, options.fusion, history, order, weights), options.fusion),
        preparedWeights(keepsWeights)};
  }

  void countReaders() {
    readers.resize(program.slots.size());
    for (; counted < program.instructions.size(); ++counted) {
      for (const Slot operand : program.instructions[counted].operands) ++readers[operand];
    }
  }

  // The cache gives way to the run, and takes at most a third of what that leaves.
  void makeRoom(const plan::Schedule& schedule) { makeRoom(schedule, estimateMemory(schedule)); }

  void makeRoom(const plan::Schedule& schedule, const plan::MemoryNeed& need) {
    constexpr double worthAsking = 8 << 20;  // Asking the system takes longer than a small run.
    if ((uncheckedBytes += need.peakBytes) < worthAsking) return;
    uncheckedBytes = 0;
    auto available = static_cast<double>(device->availableBytes());
    if (available < need.peakBytes) {
      device->cache.setBudget(0);
      available = static_cast<double>(device->availableBytes());
    }
    const double spare = std::max(available - need.peakBytes, 0.0);
    device->cache.setBudget((device->cache.bytes() + static_cast<int64_t>(spare)) / 3);
    if (available >= need.peakBytes) return;
    const plan::Operation& largest = schedule.node(need.largest);
    const std::string text = fmt::format(
        "the run needs {} of memory, but only {} is available; its largest tensor is this node's {} ({})",
        formatBytes(need.peakBytes), formatBytes(available), program.type(largest.slot).toString(),
        formatBytes(largest.bytes()));
    throw plan::atOrigin(program, largest.slot, Error(ErrorKind::Limit, text));
  }

  void keepResult(Slot slot, StoredResult result) {
    if (options.cacheBytes > 0)
      device->cache.insert(Shelf::Results, prints.of(slot), std::move(result), resultsOwner,
                           options.cacheBytes);
  }

  std::optional<StoredResult> findResult(Slot slot) {
    return options.cacheBytes > 0 ? device->cache.find(Shelf::Results, prints.of(slot)) : std::nullopt;
  }

  void remember(const plan::Operation& node, const Tensor& buffer) {
    // The one element that stands for a repeated constant is not that constant.
    if (node.kind == plan::Operation::Kind::Cached || node.isPart || node.shape.size() != node.order.size())
      return;
    // Weights have a shelf of their own.
    if ((node.constant || node.kind == plan::Operation::Kind::Load) && !node.kept) return;
    keepResult(node.slot, {buffer, node.order, node.constant});
  }

  std::unique_ptr<Request> planRequest(std::span<const Slot> slots, bool keepsWeights) {
    std::unique_ptr<Request> last = std::move(lastRequest);
    if (last && keepsWeights && std::ranges::equal(last->slots, slots)) return last;
    countReaders();
    std::optional<StoredResult> found;
    const plan::History history{[&](Slot slot) { return (found = findResult(slot)) ? &*found : nullptr; },
                                readers, true};
    return std::unique_ptr<Request>(
        new Request{{slots.begin(), slots.end()},
                    runnerFor(slots, options.cacheBytes > 0 ? &history : nullptr, keepsWeights)});
  }

  std::vector<Tensor> run(std::span<const Slot> slots, bool keepsWeights, const Task& task) {
    std::unique_ptr<Request> request = planRequest(slots, keepsWeights);
    plan::ScheduleRunner& runner = request->runner;
    const plan::Schedule& schedule = runner.schedule();
    makeRoom(schedule, request->need);
    task.report("Running", 0);
    runner.run([&](size_t launch) {
      const plan::OperationId result = schedule.steps[launch].result();
      if (options.cacheBytes > 0) remember(schedule.node(result), runner.buffer(result));
      task.report("Running", static_cast<double>(launch + 1) / static_cast<double>(schedule.steps.size()));
    });
    std::vector<Tensor> results = runner.takeResults();
    if (options.cacheBytes == 0 && keepsWeights) lastRequest = std::move(request);
    return results;
  }

  // A result whose size nobody knows yet cannot be planned.
  Tensor runUnsized(Slot slot, bool keepsWeights, const Task& task) {
    if (const std::optional<StoredResult> cached = findResult(slot)) return device->download(cached->buffer);
    const Instruction& instruction = program.producer(slot);
    std::vector<Tensor> operands = run(instruction.operands, keepsWeights, task);
    for (Tensor& operand : operands)
      operand = plan::staysOnHost(operand) ? operand : device->download(operand);
    try {
      const std::vector<Tensor> results = cpu::compute(instruction.primitive, operands, {});
      for (size_t i = 0; i < results.size(); ++i)
        keepResult(instruction.results[i], {device->upload(results[i]), identityOrder(results[i].rank())});
      return results[slot - instruction.results[0]];
    } catch (const Error& error) {
      throw plan::atOrigin(program, slot, error);
    }
  }

  // All the ways in go through here.
  template <class Work>
  auto guarded(const Task& task, const Work& work) {
    const CancelScope scope(task);
    const ThreadCount threads(options.threads);
    try {
      return work();
    } catch (const std::bad_alloc&) {
      overLimit("the run is out of memory");
    }
  }

  std::vector<DeviceTensor> evaluate(std::span<const Slot> slots, bool keepsWeights, const Task& task) {
    const auto isSized = [&](Slot slot) {
      return program.type(slot).isConcrete() || !decidesSizes(program.producer(slot).primitive);
    };
    std::vector<Slot> sized;
    std::copy_if(slots.begin(), slots.end(), std::back_inserter(sized), isSized);
    return guarded(task, [&] {
      const std::vector<Tensor> buffers = run(sized, keepsWeights, task);
      std::vector<DeviceTensor> results;
      results.reserve(slots.size());
      auto next = buffers.begin();
      for (const Slot slot : slots) {
        const Tensor result = isSized(slot) ? *next++ : runUnsized(slot, keepsWeights, task);
        const bool onDevice = isSized(slot) && !plan::staysOnHost(result);
        results.push_back(onDevice ? DeviceTensor{device, result} : DeviceTensor::onHost(result));
      }
      return results;
    });
  }
};

Executor::Executor(const Program& program, const ExecutionOptions& options, std::shared_ptr<Device> device,
                   std::weak_ptr<const void> weightsOwner)
    : state_(new State{program, options, device ? std::move(device) : openDevice(options.device),
                       std::move(weightsOwner)}) {
  state_->device->cache.dropOrphans();
}

Executor::~Executor() {
  state_->resultsOwner.reset();
  state_->device->cache.dropOrphans();
}

void Executor::forgetProgram() {
  state_->lastRequest.reset();
  state_->prints.forget();
  state_->readers.clear();
  state_->counted = 0;
}

std::vector<Tensor> Executor::evaluate(std::span<const Slot> slots, const Task& task) {
  std::vector<Tensor> results;
  results.reserve(slots.size());
  for (const DeviceTensor& result : state_->evaluate(slots, true, task)) results.push_back(result.download());
  return results;
}

std::vector<DeviceTensor> Executor::evaluateOnDevice(std::span<const Slot> slots, const Task& task) {
  return state_->evaluate(slots, state_->options.keepsWeights, task);
}

StoredResult Executor::evaluateFrom(Slot slot, const KnownResults& known, const Task& task) {
  return state_->guarded(task, [&] {
    const plan::History history{known};
    plan::ScheduleRunner runner =
        state_->runnerFor({&slot, 1}, &history, state_->options.keepsWeights, plan::ResultOrder::AsComputed);
    state_->makeRoom(runner.schedule());
    runner.run([&](size_t /*launch*/) { task.throwIfCancelled(); });
    const plan::Dataflow& flow = runner.schedule().flow;
    return StoredResult{runner.takeResults()[0], flow.orders[0], flow.nodes[flow.results[0].node].constant};
  });
}

bool Executor::keepsWeights() const { return state_->options.keepsWeights; }
const std::shared_ptr<Device>& Executor::device() const { return state_->device; }

RunPlan Executor::plan(std::span<const Slot> slots) const {
  RunPlan described = state_->runnerFor(slots, nullptr, false).describe();
  if (state_->device->decodesWeights()) return described;
  const plan::Dataflow encoded = buildDataflow(state_->program, slots, state_->options.fusion, nullptr,
                                               plan::ResultOrder::RowMajor, plan::Weights::Encoded);
  described.expandingProducts = std::ranges::count_if(
      encoded.nodes, [](const plan::Operation& node) { return node.encoding != nullptr; });
  return described;
}

std::vector<RunTimes> Executor::time(std::span<const Slot> slots, int repeats, const Task& task) {
  return state_->guarded(task, [&] {
    plan::ScheduleRunner runner = state_->runnerFor(slots, nullptr, true);
    const plan::Schedule& schedule = runner.schedule();
    Device& device = *state_->device;
    state_->makeRoom(schedule);
    const auto secondsForRun = [&] {
      const auto start = std::chrono::steady_clock::now();
      runner.run([&](size_t /*launch*/) { task.throwIfCancelled(); });
      device.finish();
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    secondsForRun();  // It prepares the weights, and pays for cold caches and untouched memory.
    const double estimate = secondsForRun();  // This one prepares the kernels.
    std::vector<RunTimes> runs(repeats > 0 ? repeats
                                           : static_cast<int>(std::clamp(0.5 / estimate, 3.0, 100.0)));
    for (size_t i = 0; i < runs.size(); ++i) {
      task.report("Profiling", static_cast<double>(i) / static_cast<double>(runs.size()));
      runs[i].seconds = secondsForRun();
      runs[i].launchSeconds = device.time([&](const std::function<void()>& mark) {
        runner.run([&](size_t launch) {
          if (!schedule.isFixed(schedule.steps[launch])) mark();
        });
      });
    }
    return runs;
  });
}

}  // namespace opscope
