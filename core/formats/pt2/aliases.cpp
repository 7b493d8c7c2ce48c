#include "formats/pt2/aliases.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace opscope::pt2 {

ValueId Aliases::original(ValueId value) const {
  const auto found = originals_.find(value);
  return found == originals_.end() ? value : found->second;
}

ValueId Aliases::memoryOf(ValueId value) const {
  const auto found = views_.find(original(value));
  return found == views_.end() ? original(value) : found->second.memory;
}

void Aliases::addSame(ValueId value, ValueId original) {
  originals_[value] = this->original(original);
  if (isWritten(value)) writesSeen_[value] = writes_[memoryOf(value)].size();
}

void Aliases::addView(ValueId view, ValueId of, ViewStep step) {
  views_[view] = {original(of), memoryOf(of), step};
  if (isWritten(view)) writesSeen_[view] = writes_[memoryOf(view)].size();
}

void Aliases::addWrite(NodeId writer, ValueId target, int32_t output) {
  Write& write = writes_[memoryOf(target)].emplace_back(Write{writer, original(target), output, {}});
  if (output == noId) return;
  const ValueId result = graph_.nodes[writer].outputs[output];
  write.after[write.target] = result;
  addSame(result, target);
}

ValueId Aliases::current(ValueId value) {
  if (value == noId || !isWritten(value)) return value;
  const ValueId memory = memoryOf(value);
  std::vector<Write>& writes = writes_[memory];
  if (writesSeen_[value] == writes.size()) return value;
  Write& last = writes.back();
  if (const auto known = last.after.find(original(value)); known != last.after.end()) return known->second;
  // A write to the whole memory leaves nothing of what it held.
  const ValueId before = last.target == memory ? noId : memoryAfter(memory, writes.size() - 1);
  return addOutput(last, before, original(value));
}

ValueId Aliases::memoryAfter(ValueId memory, size_t writeCount) {
  std::vector<Write>& writes = writes_[memory];
  size_t known = writeCount;
  while (known > 0 && !writes[known - 1].after.contains(memory)) --known;
  ValueId state = known == 0 ? memory : writes[known - 1].after[memory];
  for (; known < writeCount; ++known) state = addOutput(writes[known], state, memory);
  return state;
}

int64_t Aliases::addInput(NodeId writer, ValueId input, const char* name) {
  Node& node = graph_.nodes[writer];
  if (const auto known = std::ranges::find(node.inputs, input); known != node.inputs.end())
    return known - node.inputs.begin();
  node.inputs.push_back(input);
  node.inputNames.emplace_back(name);
  return std::ssize(node.inputs) - 1;
}

// The writer takes the steps again, so it needs the sizes that they take.
Ints Aliases::stepsTo(ValueId view, NodeId writer) {
  Ints steps;
  for (auto at = views_.find(view); at != views_.end(); at = views_.find(at->second.of)) {
    if (steps.size() / 2 == limits::nestingDepth)
      overLimit("a tensor is written through more than {} views of views", limits::nestingDepth);
    const ViewStep step = at->second.step;
    steps.insert(steps.begin(), {step.node, step.output});
    const std::vector<ValueId> operands = graph_.nodes[step.node].inputs;
    for (size_t i = 1; i < operands.size(); ++i) addInput(writer, operands[i], "size of a view");
  }
  return steps;
}

ValueId Aliases::addOutput(Write& write, ValueId memoryBefore, ValueId seen) {
  Node& writer = graph_.nodes[write.writer];
  ValueInfo info{.name = graph_.values[seen].name + "@" + writer.name,
                 .declared = graph_.values[seen].declared};
  if (write.output == noId) {
    info.absence =
        fmt::format("{} may overwrite it, and opscope cannot tell how", describeNode(graph_, write.writer));
    return write.after[seen] = graph_.addValue(std::move(info));
  }
  Ints recipe = {write.output,
                 memoryBefore == noId ? noId : addInput(write.writer, memoryBefore, "viewed tensor")};
  const Ints toWritten = stepsTo(write.target, write.writer);
  const Ints toSeen = stepsTo(seen, write.writer);
  recipe.push_back(std::ssize(toWritten) / 2);
  recipe.insert(recipe.end(), toWritten.begin(), toWritten.end());
  recipe.insert(recipe.end(), toSeen.begin(), toSeen.end());
  writer.attributes.emplace_back(fmt::format("_after{}", writer.outputs.size()), std::move(recipe));
  writer.role = Role::Operation;  // A plain call would not compute it.
  writer.outputs.push_back(graph_.addValue(std::move(info)));
  return write.after[seen] = writer.outputs.back();
}

}  // namespace opscope::pt2
