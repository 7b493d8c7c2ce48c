#include "runner/iterations.h"

#include <algorithm>

#include "model/describe.h"

namespace opscope {

std::vector<int32_t> slotsByIteration(const Model& model, const RunOptions& options,
                                      const Interpreter& interpreter, const TensorRef& tensor) {
  const Graph& graph = model.graphs[tensor.scope.graph()];
  const ValueInfo& info = valueAt(model, tensor);
  // A value that no node computes, such as the state on its way into the body, is seen by its readers.
  const bool isResult = info.producer != noId && !info.weight && !options.feeds.contains(tensor) &&
                        graph.nodes[info.producer].role != Role::Input;
  const std::vector<NodeId> readers = consumersOf(graph)[tensor.value];
  if (!isResult && readers.empty()) return {};
  const NodeId witness = isResult ? info.producer : readers[0];
  const std::vector<ValueId>& ports = isResult ? graph.nodes[witness].outputs : graph.nodes[witness].inputs;
  const auto port = std::ranges::find(ports, tensor.value) - ports.begin();
  std::vector<int32_t> slots;
  for (const Interpreter::Step& step : interpreter.steps()) {
    if (step.node == witness && step.place->scope == tensor.scope)
      slots.push_back((isResult ? step.outputSlots : step.inputSlots).at(port));
  }
  // A dataflow loop passes through its body once more, with no values.
  while (!slots.empty() && slots.back() < 0) slots.pop_back();
  return slots;
}

}  // namespace opscope
