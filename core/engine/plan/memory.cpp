#include "engine/plan/memory.h"

#include <algorithm>
#include <map>

namespace opscope::plan {
namespace {

double ownBytes(const Operation& node) { return node.kind == Operation::Kind::Cached ? 0 : node.bytes(); }

// A convolution writes out the padding around the pixels that it works on.
double paddingBytes(const Operation& head) {
  const auto* conv = std::get_if<prim::Conv>(&head.primitive);
  if (conv == nullptr) return 0;
  double bytes = 4 * static_cast<double>(head.operands[0].layout.sizes.back());
  for (size_t i = 0; i < conv->window.size.size(); ++i) {
    bytes *= 1 + static_cast<double>(conv->window.before[i]) + static_cast<double>(conv->window.after[i]);
  }
  return bytes;
}

// What a kernel holds while it runs: narrow types widened, and weights repacked.
double workspaceBytes(const Schedule& schedule, const Operation& head) {
  const bool isProduct = holds<prim::MatMul, prim::Conv, prim::ConvTranspose>(head.primitive);
  if (!isProduct && !holds<prim::Pool, prim::Softmax, prim::Normalize, prim::Resample, prim::Reduce,
                           prim::Cumulative, prim::Sort>(head.primitive)) {
    return 0;
  }
  const auto widenedBytes = [](const Operation& node) {
    return elementSize(node.dtype) < 4 ? 4 * static_cast<double>(node.size()) : 0;
  };
  double bytes = widenedBytes(head) + paddingBytes(head);
  for (const View& view : head.operands) bytes += widenedBytes(schedule.node(view.node));
  return isProduct ? bytes + schedule.node(head.operands[1].node).bytes() : bytes;
}

// First fit, with neighbouring holes joined.
class Allocator {
 public:
  int64_t take(int64_t bytes) {
    for (const auto& hole : holes_) {
      const auto [offset, size] = hole;
      if (size < bytes && offset + size < end_) continue;
      holes_.erase(offset);
      if (size > bytes) holes_[offset + bytes] = size - bytes;
      end_ = std::max(end_, offset + bytes);
      return offset;
    }
    end_ += bytes;
    return end_ - bytes;
  }

  void release(int64_t offset, int64_t bytes) {
    if (const auto next = holes_.find(offset + bytes); next != holes_.end()) {
      bytes += next->second;
      holes_.erase(next);
    }
    const auto hole = holes_.emplace(offset, bytes).first;
    if (hole == holes_.begin()) return;
    if (auto& [start, size] = *std::prev(hole); start + size == offset) {
      size += bytes;
      holes_.erase(hole);
    }
  }

  int64_t end() const { return end_; }

 private:
  std::map<int64_t, int64_t> holes_;
  int64_t end_ = 0;
};

}  // namespace

MemoryNeed estimateMemory(const Schedule& schedule) {
  MemoryNeed need;
  double live = 0;
  for (const Launch& step : schedule.steps) {
    const Operation& result = schedule.node(step.result());
    live += ownBytes(result);
    need.peakBytes =
        std::max(need.peakBytes, live + workspaceBytes(schedule, schedule.node(step.members[0])));
    if (need.largest < 0 || ownBytes(result) > ownBytes(schedule.node(need.largest)))
      need.largest = step.result();
    for (const OperationId id : step.expired) live -= ownBytes(schedule.node(id));
  }
  return need;
}

Arena layOutArena(const Schedule& schedule) {
  constexpr int64_t alignment = 256;
  const auto room = [&](OperationId id) {
    return (static_cast<int64_t>(schedule.node(id).bytes()) / alignment + 1) * alignment;
  };
  Arena arena{Ints(schedule.flow.nodes.size(), -1)};
  Allocator allocator;
  for (const Launch& step : schedule.steps) {
    if (schedule.isFixed(step)) continue;
    arena.offsets[step.result()] = allocator.take(room(step.result()));
    for (const OperationId id : step.expired) {
      if (arena.offsets[id] >= 0) allocator.release(arena.offsets[id], room(id));
    }
  }
  arena.bytes = allocator.end();
  return arena;
}

}  // namespace opscope::plan
