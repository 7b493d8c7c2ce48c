#include "engine/executor.h"

#include <map>
#include <unordered_map>

#include "base/error.h"
#include "base/parallel.h"
#include "engine/cpu/compute.h"

namespace opscope {

struct Executor::State {
  const Program& program;
  ExecutionOptions options;
  std::unordered_map<Slot, Tensor> cache;
  int64_t cachedBytes = 0;
};

Executor::Executor(const Program& program, const ExecutionOptions& options)
    : state_(new State{program, options}) {
  if (options.device != "cpu") unsupported("there is no device '{}'", options.device);
}

Executor::~Executor() = default;

std::vector<Tensor> Executor::evaluate(std::span<const Slot> slots, const Task& task) {
  const Program& program = state_->program;
  const ThreadCount threads(state_->options.threads);
  std::unordered_map<Slot, Tensor> live;
  std::unordered_map<Slot, int> readers;
  std::map<int32_t, const Instruction*> needed;
  for (std::vector<Slot> pending(slots.begin(), slots.end()); !pending.empty();) {
    const Slot slot = pending.back();
    pending.pop_back();
    ++readers[slot];
    const Instruction& producer = program.producer(slot);
    if (const auto cached = state_->cache.find(slot); cached != state_->cache.end()) {
      live[slot] = cached->second;
    } else if (needed.emplace(program.slots[slot].instruction, &producer).second) {
      pending.insert(pending.end(), producer.operands.begin(), producer.operands.end());
    }
  }
  double done = 0;
  for (const auto& [index, instruction] : needed) {
    task.report("Running", done++ / static_cast<double>(needed.size()));
    std::vector<Tensor> operands, results;
    std::vector<TensorType> types;
    for (const Slot slot : instruction->operands) {
      operands.push_back(live.at(slot));
      if (--readers[slot] == 0) live.erase(slot);
    }
    for (const Slot slot : instruction->results) types.push_back(program.type(slot));
    try {
      results = cpu::compute(instruction->primitive, operands, types);
    } catch (const Error& error) {
      if (!program.describeOrigin || instruction->origin < 0) throw;
      throw inContext(program.describeOrigin(instruction->origin), error);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      live[instruction->results[i]] = results[i];
      const auto bytes = static_cast<int64_t>(results[i].byteSize());
      if (state_->cachedBytes + bytes >= state_->options.cacheBytes) continue;
      state_->cache[instruction->results[i]] = results[i];
      state_->cachedBytes += bytes;
    }
  }
  std::vector<Tensor> results;
  for (const Slot slot : slots) results.push_back(live.at(slot));
  return results;
}

}  // namespace opscope
