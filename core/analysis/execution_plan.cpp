#include "analysis/execution_plan.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace opscope {
namespace {

bool isOperation(const Node& node) {
  return node.role != Role::Input && node.role != Role::Constant && node.role != Role::Variable;
}

// What the tensors need, in the file's order as far as that is an order of execution.
std::vector<NodeId> orderOfExecution(const Graph& graph, const RunOptions& options,
                                     const std::vector<TensorRef>& tensors) {
  const auto producerOf = [&](ValueId value) {
    const bool given = value == noId || options.feeds.contains({{options.root}, value});
    return given ? noId : graph.values[value].producer;
  };
  std::vector<bool> seen(graph.nodes.size());
  std::vector<NodeId> order;
  const auto addWithAncestors = [&](NodeId start) {
    for (std::vector<std::pair<NodeId, bool>> pending{{start, false}}; !pending.empty();) {
      const auto [id, isReady] = pending.back();
      pending.pop_back();
      if (isReady) order.push_back(id);
      if (id == noId || seen[id]) continue;
      seen[id] = true;
      pending.emplace_back(id, true);
      const Node& node = graph.nodes[id];
      for (const NodeId control : node.controlInputs) pending.emplace_back(control, false);
      for (size_t i = node.inputs.size(); i-- > 0;) pending.emplace_back(producerOf(node.inputs[i]), false);
    }
  };
  for (const TensorRef& tensor : tensors) {
    addWithAncestors(tensor.scope.calls.empty() ? producerOf(tensor.value) : tensor.scope.calls[0].node);
  }
  std::vector<NodeId> needed;
  needed.swap(order);
  std::sort(needed.begin(), needed.end());
  seen.assign(seen.size(), false);
  // A loop's way back comes last, so that it does not pull the body in front of the loop's head.
  const auto leadsBack = [&](NodeId id) { return graph.nodes[id].role == Role::NextIteration; };
  for (const NodeId id : needed) seen[id] = leadsBack(id);
  for (const NodeId id : needed) {
    if (leadsBack(id)) seen[id] = false;
    addWithAncestors(id);
  }
  std::erase_if(order, [&](NodeId id) { return !isOperation(graph.nodes[id]); });
  return order;
}

// Whether the op is one of `names` in some format's spelling: BatchMatMulV2, BATCH_MATMUL, AddFusion.
bool isSpelledLike(const Node& node, std::initializer_list<std::string_view> names) {
  std::string op = lowerCase(node.op);
  std::erase(op, '_');
  for (const std::string_view suffix : {"fusion", "v2", "v3"}) {
    if (op.ends_with(suffix)) op.resize(op.size() - suffix.size());
  }
  return std::find(names.begin(), names.end(), op) != names.end();
}

bool isMatMul(const Node& node) {
  return isSpelledLike(node, {"matmul", "batchmatmul", "mmul", "gemm", "fullyconnected", "fullconnection"});
}

ExecutionPlan planAsWritten(const Session& session, const std::vector<TensorRef>& tensors, bool fusesMatMul) {
  const Scope root{session.options().root};
  const Graph& graph = session.model().graphs[root.root];
  const std::vector<NodeId> order = orderOfExecution(graph, session.options(), tensors);
  std::vector<std::vector<NodeId>> readers = consumersOf(graph);
  for (const ValueId output : graph.outputs) readers[output].push_back(noId);
  for (const TensorRef& tensor : tensors) {
    if (tensor.scope == root) readers[tensor.value].push_back(noId);
  }
  std::map<NodeId, std::vector<NodeRef>> leadingUpTo;
  std::set<NodeId> waiting(order.begin(), order.end());
  ExecutionPlan plan;
  for (const NodeId id : order) {
    const Node& node = graph.nodes[id];
    waiting.erase(id);
    std::vector<NodeRef> group = std::move(leadingUpTo[id]);
    const bool isOpen = fusesMatMul && (!group.empty() || isMatMul(node));
    group.push_back({root, id});
    const ValueId result = isOpen && node.outputs.size() == 1 ? node.outputs[0] : noId;
    const NodeId next = result != noId && readers[result].size() == 1 ? readers[result][0] : noId;
    if (waiting.contains(next) && leadingUpTo[next].empty() &&
        isSpelledLike(graph.nodes[next], {"add", "biasadd", "mul", "multiply"})) {
      leadingUpTo[next] = std::move(group);
    } else {
      plan.groups.push_back({std::move(group)});
    }
  }
  return plan;
}

std::vector<NodeRef> nodesOf(const Session& session, const std::set<StepNumber>& origins) {
  std::vector<NodeRef> nodes;
  for (const StepNumber origin : origins) {
    NodeRef node = session.step(origin).node;
    if (std::find(nodes.begin(), nodes.end(), node) == nodes.end()) nodes.push_back(std::move(node));
  }
  return nodes;
}

void addOnce(std::vector<std::string>& list, const std::string& text) {
  if (std::find(list.begin(), list.end(), text) == list.end()) list.push_back(text);
}

struct Stretch {
  std::set<StepNumber> origins;
  std::vector<size_t> steps;
};

// Neighbouring steps belong together if the nodes of one are all among those of the other.
std::vector<Stretch> findStretches(const RunPlan& run) {
  std::vector<Stretch> stretches;
  const auto covers = [](const std::set<StepNumber>& a, const std::set<StepNumber>& b) {
    return std::includes(a.begin(), a.end(), b.begin(), b.end());
  };
  for (size_t index = 0; index < run.steps.size(); ++index) {
    std::set<StepNumber> origins;
    for (const RunPlan::Part& part : run.steps[index].parts) {
      if (part.origin >= 0) origins.insert(part.origin);
    }
    if (stretches.empty() ||
        !(covers(stretches.back().origins, origins) || covers(origins, stretches.back().origins))) {
      stretches.emplace_back();
    }
    stretches.back().origins.merge(origins);
    stretches.back().steps.push_back(index);
  }
  return stretches;
}

}  // namespace

std::vector<Slot> lowerAll(Session& session, const std::vector<TensorRef>& tensors, const Task& task) {
  std::vector<Slot> slots;
  for (const TensorRef& tensor : tensors) {
    if (const Slot slot = session.lower(tensor, task); slot >= 0) slots.push_back(slot);
  }
  return slots;
}

ExecutionPlan groupSteps(const Session& session, const RunPlan& run) {
  ExecutionPlan plan{.peakBytes = run.peakBytes, .expandingProducts = run.expandingProducts};
  std::map<std::vector<NodeRef>, size_t> groupOf;
  std::set<NodeRef> listed;
  for (const Stretch& stretch : findStretches(run)) {
    const auto [entry, isNew] = groupOf.try_emplace(nodesOf(session, stretch.origins), plan.groups.size());
    if (isNew) {
      plan.groups.push_back({entry->first});
      listed.insert(entry->first.begin(), entry->first.end());
    }
    PlanGroup& group = plan.groups[entry->second];
    for (const size_t step : stretch.steps) {
      group.steps.push_back(step);
      addOnce(group.kernels, run.steps[step].kernel);
      addOnce(group.devices, run.steps[step].device);
    }
  }
  for (StepNumber origin = 0; origin < session.stepCount(); ++origin) {
    const NodeRef ref = session.step(origin).node;
    const Node& node = nodeAt(session.model(), ref);
    if (isOperation(node) && node.calledGraphs().empty() && listed.insert(ref).second)
      plan.eliminated.push_back(ref);
  }
  return plan;
}

ExecutionPlan planExecution(Session& session, const std::vector<TensorRef>& tensors, Fusion fusion,
                            const Task& task) {
  if (fusion != Fusion::All) return planAsWritten(session, tensors, fusion == Fusion::MatMul);
  const std::vector<Slot> slots = lowerAll(session, tensors, task);
  return groupSteps(session, session.executor().plan(slots));
}

}  // namespace opscope
