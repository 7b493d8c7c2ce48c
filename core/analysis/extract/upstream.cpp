#include "analysis/extract/upstream.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace opscope {
namespace {

size_t positionIn(const std::vector<ValueId>& values, ValueId value) {
  return std::find(values.begin(), values.end(), value) - values.begin();
}

}  // namespace

NodeRef callerOf(const Scope& scope) {
  return {{scope.root, {scope.calls.begin(), scope.calls.end() - 1}}, scope.calls.back().node};
}

Scope Tracer::calleeOf(const NodeRef& call) const {
  if (call.scope.calls.size() >= limits::nestingDepth)
    overLimit("calls are nested more than {} deep", limits::nestingDepth);
  return call.scope.inside({call.node, nodeAt(model_, call).calledGraphs().at(0)});
}

std::optional<TensorRef> Tracer::aliasOf(const TensorRef& tensor) const {
  const Graph& graph = model_.graphs[tensor.scope.graph()];
  if (const NodeId producer = graph.values[tensor.value].producer; producer != noId) {
    if (!inlines(graph.nodes[producer])) return std::nullopt;
    const Scope inner = calleeOf({tensor.scope, producer});
    const std::vector<ValueId>& results = model_.graphs[inner.graph()].outputs;
    const size_t position = positionIn(graph.nodes[producer].outputs, tensor.value);
    if (position >= results.size())
      malformed("{}: its function gives too few results", describeNode(graph, producer));
    return TensorRef{inner, results[position]};
  }
  const size_t position = positionIn(graph.inputs, tensor.value);
  if (tensor.scope.calls.empty() || position == graph.inputs.size()) return std::nullopt;
  const NodeRef caller = callerOf(tensor.scope);
  const size_t parameters = graph.inputs.size() - graph.captures.size();
  if (position >= parameters) return TensorRef{caller.scope, graph.captures[position - parameters]};
  const Node& call = nodeAt(model_, caller);
  if (!inlines(call)) return std::nullopt;
  if (position >= call.inputs.size()) malformed("the call {} has too few inputs", inQuotes(call.name));
  return TensorRef{caller.scope, call.inputs[position]};
}

TensorRef Tracer::source(TensorRef tensor) const {
  std::set<TensorRef> passed;
  while (std::optional<TensorRef> next = aliasOf(tensor)) {
    if (!passed.insert(tensor).second)
      malformed("tensor {} depends on itself", inQuotes(qualifiedName(model_, tensor)));
    tensor = std::move(*next);
  }
  return tensor;
}

// Once a call is inlined, its first nodes wait for what it waited for, and to wait for it is to wait for its
// effects.
std::vector<NodeRef> Tracer::controlSources(NodeRef node) const {
  const Graph& graph = model_.graphs[node.scope.graph()];
  const std::vector<ValueId>& inputs = graph.nodes[node.node].inputs;
  const bool isFirst = std::all_of(inputs.begin(), inputs.end(), [&](ValueId input) {
    return input == noId || graph.values[input].producer == noId ||
           inlines(graph.nodes[graph.values[input].producer]);
  });
  std::vector<NodeRef> pending;
  for (;; node = callerOf(node.scope)) {
    for (const NodeId other : nodeAt(model_, node).controlInputs) pending.push_back({node.scope, other});
    if (!isFirst || node.scope.calls.empty() || !inlines(nodeAt(model_, callerOf(node.scope)))) break;
  }
  std::vector<NodeRef> sources;
  for (int64_t steps = 0; !pending.empty(); ++steps) {
    if (steps > limits::nodesPerModel)
      overLimit("the calls expand to more than {} nodes", limits::nodesPerModel);
    const NodeRef other = std::move(pending.back());
    pending.pop_back();
    if (!inlines(nodeAt(model_, other))) {
      sources.push_back(other);
      continue;
    }
    const Scope inner = calleeOf(other);
    for (const NodeId effect : model_.graphs[inner.graph()].controlOutputs)
      pending.push_back({inner, effect});
  }
  return sources;
}

class Tracer::Walk {
 public:
  Walk(const Tracer& tracer, const std::set<TensorRef>& cuts)
      : tracer_(tracer), model_(tracer.model_), cuts_(cuts) {}

  Part from(const std::vector<TensorRef>& outputs) {
    for (const TensorRef& output : outputs) part_.graph.outputs.push_back(read(output));
    for (NodeId id = 0; id < std::ssize(part_.nodeOrigins); ++id) connect(id);
    return std::move(part_);
  }

 private:
  bool isFrozen(const ValueInfo& value) const {
    if (!tracer_.freezes_) return false;
    if (value.isVariable()) return value.weight || value.initializer != noId;
    return value.producer == noId && value.declared.dtype == DType::Resource;  // A loop body's argument.
  }

  bool givesNothingItself(const NodeRef& ref) const {
    const Node& node = nodeAt(model_, ref);
    if (node.role == Role::Input) return node.inputs.empty();
    return node.role == Role::Variable && !node.outputs.empty() &&
           isFrozen(valueAt(model_, {ref.scope, node.outputs[0]}));
  }

  ValueId valueFor(const TensorRef& tensor) {
    const auto [entry, isNew] = values_.try_emplace(tensor);
    if (!isNew) return entry->second;
    ValueInfo value = valueAt(model_, tensor);
    if (isFrozen(value) && !value.isVariable()) value.variableKey = value.name;
    value.producer = value.initializer = noId;
    part_.valueOrigins.push_back(tensor);
    return entry->second = part_.graph.addValue(std::move(value));
  }

  ValueId read(const TensorRef& tensor) {
    const NodeRef producer{tensor.scope, valueAt(model_, tensor).producer};
    const ValueId id = valueFor(tensor);
    if (cuts_.contains(tensor)) {
      part_.graph.values[id].weight.reset();
      part_.graph.values[id].absence.clear();
    } else if (producer.node != noId && !givesNothingItself(producer)) {
      part_.graph.values[id].producer = nodeFor(producer);
    }
    return id;
  }

  NodeId nodeFor(const NodeRef& ref) {
    const auto [entry, isNew] = nodes_.try_emplace(ref);
    if (!isNew) return entry->second;
    if (nodes_.size() > limits::nodesPerModel)
      overLimit("the part has more than {} nodes", limits::nodesPerModel);
    part_.nodeOrigins.push_back(ref);
    return entry->second = part_.graph.addNode({});
  }

  void connect(NodeId id) {
    const NodeRef ref = part_.nodeOrigins[id];
    Node node = nodeAt(model_, ref);
    for (ValueId& input : node.inputs) {
      if (input != noId) input = read(tracer_.source({ref.scope, input}));
    }
    for (ValueId& output : node.outputs) {
      if (output != noId) output = valueFor({ref.scope, output});
    }
    node.controlInputs.clear();
    for (const NodeRef& other : tracer_.controlSources(ref)) {
      if (!givesNothingItself(other)) node.controlInputs.push_back(nodeFor(other));
    }
    part_.graph.nodes[id] = std::move(node);
  }

  const Tracer& tracer_;
  const Model& model_;
  const std::set<TensorRef>& cuts_;
  Part part_;
  std::map<TensorRef, ValueId> values_;
  std::map<NodeRef, NodeId> nodes_;
};

Part Tracer::upstream(const std::vector<TensorRef>& outputs, const std::set<TensorRef>& cuts) const {
  return Walk(*this, cuts).from(outputs);
}

}  // namespace opscope
