#include "engine/plan/memory.h"

#include <algorithm>

#include "engine/plan/loop_runner.h"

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

// What a kernel holds while it runs: narrow types widened, and weights repacked but not decoded.
double workspaceBytes(const Schedule& schedule, const Operation& head) {
  if (const auto* loop = std::get_if<prim::Loop>(&head.primitive)) return loopWorkspaceBytes(*loop);
  const bool isProduct = familyOf(head.primitive) == Family::Product;
  if (!isProduct && familyOf(head.primitive) != Family::Mixing) return 0;
  const auto widenedBytes = [](const Operation& node) {
    return elementSize(node.dtype) < 4 ? 4 * static_cast<double>(node.size()) : 0;
  };
  double bytes = widenedBytes(head) + paddingBytes(head);
  for (size_t i = 0; i < head.operands.size(); ++i) {
    const Operation& operand = schedule.node(head.operands[i].node);
    const bool isWeights = isProduct && i > 0;
    bytes += (isWeights && head.encoding ? 0 : widenedBytes(operand)) + (isWeights ? operand.bytes() : 0);
  }
  return bytes;
}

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

}  // namespace opscope::plan
