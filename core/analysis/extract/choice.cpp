#include "analysis/extract/choice.h"

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "base/text.h"

namespace opscope {
namespace {

// A node inside a selected call is selected.
bool isSelected(const std::set<NodeRef>& selection, NodeRef node) {
  while (!selection.contains(node) && !node.scope.calls.empty()) node = callerOf(node.scope);
  return selection.contains(node);
}

// What the selected nodes hand to others, and the results of those that nothing reads.
std::vector<TensorRef> resultsOf(const Model& model, const std::set<NodeRef>& selection) {
  std::map<GraphId, std::vector<std::vector<NodeId>>> consumers;
  std::vector<TensorRef> results;
  for (const NodeRef& ref : selection) {
    const Graph& graph = model.graphs[ref.scope.graph()];
    const Role role = graph.nodes[ref.node].role;
    const bool onlyHolds =
        role == Role::Input || role == Role::Constant || role == Role::Variable || role == Role::Read;
    if (onlyHolds || (!ref.scope.calls.empty() && isSelected(selection, callerOf(ref.scope)))) continue;
    std::vector<std::vector<NodeId>>& readers = consumers[ref.scope.graph()];
    if (readers.empty()) readers = consumersOf(graph);
    const std::vector<TensorRef> outputs = outputsOf(model, ref);
    const bool isRead = std::any_of(outputs.begin(), outputs.end(),
                                    [&](const TensorRef& t) { return !readers[t.value].empty(); });
    const auto isOutside = [&](NodeId reader) { return !selection.contains({ref.scope, reader}); };
    for (const TensorRef& output : outputs) {
      const std::vector<NodeId>& nodes = readers[output.value];
      if (!isRead || std::any_of(nodes.begin(), nodes.end(), isOutside) ||
          std::find(graph.outputs.begin(), graph.outputs.end(), output.value) != graph.outputs.end()) {
        results.push_back(output);
      }
    }
  }
  return results;
}

bool isGiven(const ValueInfo& value) {
  return value.producer == noId && !value.weight && !value.isVariable();
}

[[noreturn]] void refuseInsideLoop(const std::string& tensor) {
  unsupported("{} lies inside a loop of Enter and Exit nodes, which can only be extracted whole", tensor);
}

// Narrows all that the outputs depend on to the nodes that were asked for.
class Narrower {
 public:
  Narrower(const ExtractRequest& request, Part whole, const std::set<TensorRef>& from)
      : request_(request),
        whole_(std::move(whole)),
        graph_(whole_.graph),
        successors_(graph_.nodes.size()),
        kept_(graph_.nodes.size()) {
    const std::set<NodeRef> selection(request.selection.begin(), request.selection.end());
    std::vector<NodeId> readInputs;
    std::vector<NodeId> readFrom;
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) {
      for (const NodeId other : graph_.nodes[id].controlInputs) successors_[other].push_back(id);
      for (const ValueId input : graph_.nodes[id].inputs) {
        if (input == noId) continue;
        if (graph_.values[input].producer != noId) successors_[graph_.values[input].producer].push_back(id);
        if (isGiven(graph_.values[input])) readInputs.push_back(id);
        if (from.contains(whole_.valueOrigins[input])) readFrom.push_back(id);
      }
    }
    dependsOnInput_ = downstreamOf(readInputs);
    wanted_ = from.empty() ? std::vector<bool>(graph_.nodes.size(), true) : downstreamOf(readFrom);
    for (size_t id = 0; id < wanted_.size() && !selection.empty(); ++id)
      wanted_[id] = isSelected(selection, whole_.nodeOrigins[id]);
    measureLoops();
  }

  Part narrow() {
    std::erase_if(graph_.outputs, [&](ValueId output) { return !isComputed(output); });
    if (graph_.outputs.empty()) malformed("the part would hold no node");
    for (const ValueId output : graph_.outputs) keepUpstreamOf(graph_.values[output].producer);
    std::vector<NodeId> order;
    for (NodeId id = 0; id < std::ssize(kept_); ++id) {
      if (kept_[id]) order.push_back(id);
    }
    std::sort(order.begin(), order.end(),
              [&](NodeId a, NodeId b) { return whole_.nodeOrigins[a] < whole_.nodeOrigins[b]; });
    for (const NodeId id : order) nodeIds_.emplace(id, static_cast<NodeId>(nodeIds_.size()));
    for (const NodeId id : order) addNode(id);
    for (const ValueId output : graph_.outputs) part_.graph.outputs.push_back(valueFor(output));
    std::sort(part_.graph.inputs.begin(), part_.graph.inputs.end(),
              [&](ValueId a, ValueId b) { return part_.valueOrigins[a] < part_.valueOrigins[b]; });
    return std::move(part_);
  }

 private:
  std::string nameOf(ValueId value) const {
    return inQuotes(qualifiedName(*request_.model, whole_.valueOrigins[value]));
  }

  std::vector<bool> downstreamOf(std::vector<NodeId> pending) const {
    std::vector<bool> reached(graph_.nodes.size());
    while (!pending.empty()) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (!reached[id]) pending.insert(pending.end(), successors_[id].begin(), successors_[id].end());
      reached[id] = true;
    }
    return reached;
  }

  // How many dataflow loops each node's results stand in.
  void measureLoops() {
    loopDepth_.resize(graph_.nodes.size());
    std::vector<std::pair<NodeId, int>> pending;
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) {
      if (graph_.nodes[id].role == Role::Enter) pending.emplace_back(id, 0);
    }
    while (!pending.empty()) {
      const auto [id, before] = pending.back();
      pending.pop_back();
      const Role role = graph_.nodes[id].role;
      const int depth = before + (role == Role::Enter ? 1 : 0) - (role == Role::Exit ? 1 : 0);
      if (depth <= loopDepth_[id] || depth > limits::nestingDepth) continue;
      loopDepth_[id] = depth;
      for (const NodeId next : successors_[id]) pending.emplace_back(next, depth);
    }
  }

  // Without such a node, a loop or a branch would run differently.
  bool steersFlow(NodeId id) const {
    const Node& node = graph_.nodes[id];
    const NodeId source =
        node.inputs.empty() || node.inputs[0] == noId ? noId : graph_.values[node.inputs[0]].producer;
    return loopDepth_[id] > 0 || node.role == Role::Switch ||
           (source != noId && graph_.nodes[source].role == Role::Switch);
  }

  bool isComputed(ValueId output) const {
    const NodeId producer = graph_.values[output].producer;
    const bool computed = producer != noId && wanted_[producer];
    if (!computed && !request_.skipUnrelatedOutputs && request_.selection.empty()) {
      malformed("{} {}", nameOf(output),
                producer == noId ? "is given, not computed, so no node leads to it"
                                 : "does not depend on where the part is to start");
    }
    if (computed && loopDepth_[producer] > 0) refuseInsideLoop(nameOf(output));
    return computed;
  }

  // Otherwise the value becomes an input.
  bool needsProducer(const ValueInfo& value) const {
    return wanted_[value.producer] || !dependsOnInput_[value.producer] || steersFlow(value.producer) ||
           value.isVariable() || !isPlainTensor(value.declared.dtype);
  }

  bool mustRunFirst(NodeId id) const {
    return wanted_[id] || steersFlow(id) || (graph_.nodes[id].outputs.empty() && !dependsOnInput_[id]);
  }

  void keepUpstreamOf(NodeId last) {
    for (std::vector<NodeId> pending = {last}; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (kept_[id]) continue;
      kept_[id] = true;
      for (const ValueId input : graph_.nodes[id].inputs) {
        if (input == noId) continue;
        const ValueInfo& value = graph_.values[input];
        if (value.producer != noId && needsProducer(value)) pending.push_back(value.producer);
      }
      for (const NodeId other : graph_.nodes[id].controlInputs) {
        if (mustRunFirst(other)) pending.push_back(other);
      }
    }
  }

  ValueId addValue(ValueId id, NodeId producer) {
    ValueInfo value = graph_.values[id];
    value.producer = producer;
    part_.valueOrigins.push_back(whole_.valueOrigins[id]);
    return part_.graph.addValue(std::move(value));
  }

  ValueId valueFor(ValueId id) {
    const auto [entry, isNew] = valueIds_.try_emplace(id);
    if (!isNew) return entry->second;
    if (!graph_.values[id].absence.empty()) malformed("tensor {}: {}", nameOf(id), graph_.values[id].absence);
    const auto producer = nodeIds_.find(graph_.values[id].producer);
    entry->second = addValue(id, producer == nodeIds_.end() ? noId : producer->second);
    if (isGiven(part_.graph.values.back())) part_.graph.inputs.push_back(entry->second);
    return entry->second;
  }

  void addNode(NodeId id) {
    Node node = graph_.nodes[id];
    for (ValueId& input : node.inputs) {
      if (input != noId) input = valueFor(input);
    }
    // A result that nothing reads, or that its readers take from an input instead, is a value of its own.
    for (ValueId& output : node.outputs) {
      if (output != noId)
        output = graph_.values[output].producer == id ? valueFor(output) : addValue(output, nodeIds_.at(id));
    }
    std::erase_if(node.controlInputs, [&](NodeId other) { return !kept_[other]; });
    for (NodeId& other : node.controlInputs) other = nodeIds_.at(other);
    part_.graph.addNode(std::move(node));
    part_.nodeOrigins.push_back(whole_.nodeOrigins[id]);
  }

  const ExtractRequest& request_;
  Part whole_;
  Graph& graph_;
  std::vector<std::vector<NodeId>> successors_;
  std::vector<bool> dependsOnInput_;
  std::vector<bool> wanted_;
  std::vector<int> loopDepth_;
  std::vector<bool> kept_;
  Part part_;
  std::map<NodeId, NodeId> nodeIds_;
  std::map<ValueId, ValueId> valueIds_;
};

// An Exit whose loop lost an Enter or a NextIteration to a cut would never run.
void checkLoopsAreWhole(const Model& model, const std::set<TensorRef>& cuts) {
  for (const TensorRef& cut : cuts) {
    const Graph& graph = model.graphs[cut.scope.graph()];
    std::vector<bool> seen(graph.nodes.size());
    for (std::vector<NodeId> pending = {graph.values[cut.value].producer}; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (id == noId || seen[id] || graph.nodes[id].role == Role::Exit) continue;
      seen[id] = true;
      if (graph.nodes[id].role == Role::Enter) refuseInsideLoop(inQuotes(qualifiedName(model, cut)));
      pending.insert(pending.end(), graph.nodes[id].controlInputs.begin(),
                     graph.nodes[id].controlInputs.end());
      for (const ValueId input : graph.nodes[id].inputs)
        pending.push_back(input == noId ? noId : graph.values[input].producer);
    }
  }
}

void declareInferredTypes(Part& part, const Inference& inference) {
  for (size_t id = 0; id < part.valueOrigins.size(); ++id) {
    const Inference* known = inference.find(part.valueOrigins[id].scope);
    TensorType& declared = part.graph.values[id].declared;
    if (known == nullptr || !isPlainTensor(declared.dtype)) continue;
    const TensorType& inferred = known->types[part.valueOrigins[id].value];
    if (inferred.dtype != DType::Unknown) declared.dtype = inferred.dtype;
    if (inferred.shape) declared.shape = inferred.shape;
  }
}

// Inputs and outputs have the first claim to a name.
void nameValues(const Model& model, Part& part) {
  std::vector<ValueId> order = part.graph.inputs;
  order.insert(order.end(), part.graph.outputs.begin(), part.graph.outputs.end());
  for (ValueId id = 0; id < std::ssize(part.graph.values); ++id) order.push_back(id);
  std::vector<bool> named(part.graph.values.size());
  DistinctNames names;
  for (const ValueId id : order) {
    const TensorRef& origin = part.valueOrigins[id];
    if (!named[id])
      part.graph.values[id].name = names.claim(model.graphs[origin.scope.graph()].valueName(origin.value));
    named[id] = true;
  }
}

}  // namespace

Part choosePart(const ExtractRequest& request, const Tracer& tracer, const Inference& inference) {
  const Model& model = *request.model;
  std::set<TensorRef> from;
  for (const TensorRef& tensor : request.from) {
    const TensorRef source = tracer.source(tensor);
    if (valueAt(model, source).isVariable()) {
      unsupported("{} is a variable; start from the node that reads it",
                  inQuotes(qualifiedName(model, tensor)));
    }
    from.insert(source);
  }
  std::set<TensorRef> cuts = from;
  for (const auto& feed : request.run.feeds) {
    if (const TensorRef source = tracer.source(feed.first); !valueAt(model, source).isVariable())
      cuts.insert(source);
  }
  checkLoopsAreWhole(model, cuts);

  std::vector<TensorRef> outputs;
  std::set<TensorRef> listed;
  for (const TensorRef& tensor :
       request.selection.empty() ? request.to
                                 : resultsOf(model, {request.selection.begin(), request.selection.end()})) {
    if (const TensorRef source = tracer.source(tensor); listed.insert(source).second)
      outputs.push_back(source);
  }
  Part whole = tracer.upstream(outputs, cuts);
  for (const TensorRef& tensor : from) {
    if (tensor.scope.calls.empty() ||
        std::count(whole.valueOrigins.begin(), whole.valueOrigins.end(), tensor) > 0)
      continue;
    malformed(
        "no path leads from {} to the outputs; a part that starts in a branch or a loop body must end there",
        inQuotes(qualifiedName(model, tensor)));
  }
  declareInferredTypes(whole, inference);
  Part part = Narrower(request, std::move(whole), from).narrow();
  for (const ValueId input : part.graph.inputs) from.erase(part.valueOrigins[input]);
  if (!from.empty())
    malformed("no output of the part depends on {}", inQuotes(qualifiedName(model, *from.begin())));
  nameValues(model, part);
  return part;
}

}  // namespace opscope
