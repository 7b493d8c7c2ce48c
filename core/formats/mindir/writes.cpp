#include "formats/mindir/writes.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace opscope::mindir {
namespace {

// The graph that a Partial binds, or noId.
GraphId boundGraph(const Model& model, const Node& node) {
  const auto* index = std::get_if<int64_t>(node.attribute("sub_graph_index"));
  return index != nullptr && *index >= 0 && *index < std::ssize(model.graphs) ? static_cast<GraphId>(*index)
                                                                              : noId;
}

class CallChecker {
 public:
  CallChecker(const Model& model, std::vector<WriteTracker>& trackers) : model_(model), trackers_(trackers) {}

  std::string firstFault() {
    for (bool grew = true; grew && fault_.empty();) {
      grew = false;
      for (GraphId id = 0; id < std::ssize(model_.graphs); ++id) {
        const size_t before = trackers_[id].written.size();
        check(id);
        grew = grew || trackers_[id].written.size() > before;
      }
    }
    checkStoredTensors();
    return fault_;
  }

 private:
  // A Call's own arguments go to a graph that is not known here, so all count as written.
  bool mayWrite(const Node& node, size_t input) const {
    if (node.op == "Call") return input > 0;
    const GraphId callee = boundGraph(model_, node);
    if (callee == noId) return false;
    const std::vector<ValueId>& inputs = model_.graphs[callee].inputs;
    return input < inputs.size() && trackers_[callee].written.contains(inputs[input]);
  }

  // Those that a single Partial binds, in a graph that runs once itself.
  std::vector<bool> graphsThatRunOnce() const {
    std::vector<int> binders(model_.graphs.size());
    std::vector<std::vector<GraphId>> bound(model_.graphs.size());
    for (size_t id = 0; id < bound.size(); ++id) {
      for (const Node& node : model_.graphs[id].nodes) {
        const GraphId callee = boundGraph(model_, node);
        if (callee != noId && binders[callee]++ == 0) bound[id].push_back(callee);
      }
    }
    std::vector<bool> once(bound.size());
    std::vector<GraphId> queue(binders[0] == 0 ? 1 : 0, 0);
    for (size_t i = 0; i < queue.size(); ++i) {
      once[queue[i]] = true;
      for (const GraphId callee : bound[queue[i]]) {
        if (binders[callee] == 1) queue.push_back(callee);
      }
    }
    return once;
  }

  // MindSpore keeps equal constants once, and a write to one lasts.
  void checkStoredTensors() {
    std::map<const void*, int> users;
    for (const Graph& graph : model_.graphs) {
      for (const ValueInfo& value : graph.values) {
        if (value.weight) ++users[value.weight->identity()];
      }
    }
    const std::vector<bool> once = graphsThatRunOnce();
    for (size_t id = 0; id < once.size(); ++id) {
      for (const ValueId written : trackers_[id].written) {
        const ValueInfo& value = model_.graphs[id].values[written];
        if (value.weight && (!once[id] || users[value.weight->identity()] > 1))
          fault_ =
              fmt::format("the stored tensor {} is written to, and then used again", inQuotes(value.name));
      }
    }
  }

  void check(GraphId id) {
    const Graph& graph = model_.graphs[id];
    std::set<ValueId>& written = trackers_[id].written;
    std::set<ValueId> bound;  // Since the last Call.
    std::set<ValueId> passedToWriter;
    std::set<ValueId> stale;
    const auto read = [&](ValueId value) {
      if (stale.contains(value))
        fault_ = fmt::format("tensor {} is read after a call that may write to it, or give it to a writer",
                             inQuotes(graph.valueName(value)));
    };
    for (const Node& node : graph.nodes) {
      steps_ += 1 + std::ssize(node.inputs);
      if (steps_ > 10 * limits::nodesPerModel) overLimit("its writes pass through too many calls");
      std::multiset<ValueId> inputs(node.inputs.begin(), node.inputs.end());
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        const ValueId input = node.inputs[i];
        if (input == noId) continue;
        read(input);
        if (node.op == "Partial") bound.insert(input);
        if (!mayWrite(node, i)) continue;
        written.insert(input);
        passedToWriter.insert(input);
        if (inputs.count(input) > 1)
          fault_ = fmt::format("tensor {} is passed twice to a graph that writes to it",
                               inQuotes(graph.valueName(input)));
      }
      if (node.op != "Call") continue;
      stale.merge(passedToWriter);
      // A result may be one of the arguments.
      if (std::ranges::any_of(node.outputs, [&](ValueId output) { return written.contains(output); }))
        stale.merge(bound);
      bound.clear();
    }
    for (const ValueId output : graph.outputs) read(output);
  }

  const Model& model_;
  std::vector<WriteTracker>& trackers_;
  std::string fault_;
  int64_t steps_ = 0;
};

}  // namespace

ValueId WriteTracker::firstOf(ValueId value) const {
  const auto found = first_.find(value);
  return found == first_.end() ? value : found->second;
}

ValueId WriteTracker::current(ValueId value) const {
  const auto found = latest_.find(firstOf(value));
  return found == latest_.end() ? value : found->second;
}

void WriteTracker::add(const Graph& graph, const Node& node, bool touchesMemory,
                       const std::vector<ValueId>& places) {
  if (node.inputs.empty()) return;
  if (node.op.find("View") != std::string::npos || node.op == "ExpandAs" || node.op == "AsStrided") {
    shared_.insert(firstOf(node.inputs[0]));
    shared_.insert(node.outputs.begin(), node.outputs.end());
    return;
  }
  // The moving statistics that a batch norm updates in training do not enter its result.
  const bool isHarmless = node.op.find("BatchNorm") != std::string::npos || node.op == "Embedding";
  const bool writesFirst = node.op.starts_with("Inplace") || node.op.starts_with("Assign");
  if (isHarmless || !(touchesMemory || node.op.starts_with("Assign"))) return;
  const ValueId target = node.inputs[0];
  if (places.empty() || places[0] != target || shared_.contains(firstOf(target)) || node.outputs.empty() ||
      !node.domain.empty()) {
    fault = fmt::format("node {} writes to memory that several tensors may share", inQuotes(node.name));
    return;
  }
  // The others are optimizers and the like. They have no rule, so whatever reads their state fails with them.
  for (const ValueId place : places) {
    if (place != target && (writesFirst || !graph.values[firstOf(place)].weight)) continue;
    written.insert(firstOf(place));
    latest_[firstOf(place)] = node.outputs[0];
  }
  first_[node.outputs[0]] = firstOf(target);
}

void refuseUnfollowedWrites(Model& model, std::vector<WriteTracker> trackers) {
  std::string fault;
  bool writes = false;
  for (const WriteTracker& tracker : trackers) {
    if (fault.empty()) fault = tracker.fault;
    writes = writes || !tracker.written.empty();
  }
  if (fault.empty() && writes) fault = CallChecker(model, trackers).firstFault();
  if (fault.empty()) return;
  fault = "opscope cannot follow the model's writes in place: " + fault;
  model.problems.push_back({fault});
  for (Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes) {
      for (const ValueId output : node.outputs) {
        if (output != noId) graph.values[output].absence = fault;
      }
    }
  }
}

}  // namespace opscope::mindir
