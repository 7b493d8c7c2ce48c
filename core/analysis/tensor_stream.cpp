#include "analysis/tensor_stream.h"

#include <algorithm>
#include <set>

#include "analysis/walk_back.h"
#include "engine/executor.h"

namespace opscope {
namespace {

// In the order of lowering.
std::vector<NodeResult> loweredResults(const Session& session) {
  std::vector<NodeResult> results;
  for (int32_t origin = 0; origin < session.stepCount(); ++origin) {
    const Session::Step step = session.step(origin);
    const Node& node = nodeAt(session.model(), step.node);
    for (size_t i = 0; i < step.outputSlots.size(); ++i) {
      const Slot slot = step.outputSlots[i];
      if (slot < 0 || node.outputs[i] == noId || !isReal(session.program().type(slot).dtype)) continue;
      results.push_back({{step.node.scope, node.outputs[i]}, origin, slot});
    }
  }
  return results;
}

}  // namespace

std::vector<NodeResult> lastResults(const Session& session) {
  std::vector<NodeResult> results = loweredResults(session);
  std::reverse(results.begin(), results.end());
  std::set<TensorRef> seen;
  std::erase_if(results, [&](const NodeResult& result) { return !seen.insert(result.tensor).second; });
  std::reverse(results.begin(), results.end());
  return results;
}

std::vector<NodeResult> distinctResults(const Session& session) {
  std::map<Slot, NodeResult> bySlot;
  for (const NodeResult& result : loweredResults(session)) {
    const auto [entry, added] = bySlot.try_emplace(result.slot, result);
    if (result.step == session.program().producer(result.slot).origin) entry->second = result;
  }
  std::vector<NodeResult> results;
  results.reserve(bySlot.size());
  for (const auto& [slot, result] : bySlot) results.push_back(result);
  return results;
}

std::vector<bool> ancestorsOf(const Program& program, const std::vector<int32_t>& slots) {
  std::vector<bool> needed(program.slots.size());
  for (const Slot slot : slots) {
    if (slot >= 0) needed[slot] = true;
  }
  for (auto slot = static_cast<Slot>(needed.size()); slot-- > 0;) {
    if (!needed[slot]) continue;
    for (const Slot operand : program.producer(slot).operands) needed[operand] = true;
  }
  return needed;
}

std::vector<int32_t> nearestAncestors(const Program& program, int32_t slot,
                                      const std::function<bool(int32_t)>& isBoundary,
                                      std::vector<int32_t>* passed) {
  const auto operandsOf = [&](Slot next) -> const auto& { return program.producer(next).operands; };
  return walkBack(slot, operandsOf, isBoundary, passed);
}

void streamResults(Session& session, const std::function<bool(const TensorRef&, const NodeRef&)>& isWanted,
                   const Task& task,
                   const std::function<void(const TensorRef&, const DeviceTensor&)>& visit) {
  constexpr size_t batchBytes = size_t{128} << 20;
  session.unroll(Unrolling::Graphs, task);
  std::map<Slot, std::vector<TensorRef>> wanted;
  for (const NodeResult& result : lastResults(session)) {
    if (isWanted(result.tensor, session.step(result.step).node)) wanted[result.slot].push_back(result.tensor);
  }
  std::vector<Slot> slots;
  slots.reserve(wanted.size());
  for (const auto& [slot, refs] : wanted) slots.push_back(slot);
  for (size_t first = 0, end = 0; first < slots.size(); first = end) {
    for (size_t bytes = 0; end < slots.size() && bytes < batchBytes; ++end) {
      const TensorType& type = session.program().type(slots[end]);
      bytes += checkedByteSize(type.dtype, toInts(*type.shape));
    }
    task.report("Scanning tensors", static_cast<double>(first) / static_cast<double>(slots.size()));
    const std::vector<DeviceTensor> tensors =
        session.executor().evaluateOnDevice(std::span(slots).subspan(first, end - first), task);
    for (size_t i = first; i < end; ++i) {
      for (const TensorRef& ref : wanted.at(slots[i])) visit(ref, tensors[i - first]);
    }
  }
}

}  // namespace opscope
