#include "runner/name_patterns.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "runner/inputs.h"

namespace opscope {
namespace {

class TensorLister {
 public:
  explicit TensorLister(const Model& model) : model_(model) {}

  std::vector<NamedTensor> list(GraphId root, const Signature* signature) {
    const Scope scope{.root = root};
    for (const NamedTensor& output : modelOutputs(model_, root, signature))
      outputNames_.emplace(output.ref.value, output.name);
    for (const ModelInput& input : modelInputs(model_, root, signature)) {
      if (!input.hasDefault) found_.push_back({input.name, {scope, input.value}});
    }
    addNodes(scope);
    // Where tensors share a name, an index stands for each.
    std::unordered_map<std::string, int> counts;
    for (const NamedTensor& tensor : found_) ++counts[tensor.name];
    for (NamedTensor& tensor : found_) {
      if (counts[tensor.name] > 1)
        tensor.name = scopePrefix(model_, tensor.ref.scope) + std::to_string(tensor.ref.value);
    }
    return std::move(found_);
  }

 private:
  void addNodes(const Scope& scope) {
    const Graph& graph = model_.graphs[scope.graph()];
    std::set<ValueId> used(graph.outputs.begin(), graph.outputs.end());
    for (const Node& node : graph.nodes) used.insert(node.inputs.begin(), node.inputs.end());
    if ((visited_ += 1 + std::ssize(graph.nodes)) > limits::nodesPerModel)
      overLimit("with its calls spelled out the model is past the limit of {} nodes", limits::nodesPerModel);
    for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
      const Node& node = graph.nodes[id];
      if (node.role != Role::Operation && node.role != Role::Call && node.role != Role::Merge &&
          node.role != Role::Exit)
        continue;
      for (const GraphId called : node.calledGraphs()) {
        const bool recurs = called == scope.root || std::ranges::count(scope.calls, called, &Call::graph) > 0;
        if (!recurs && scope.calls.size() < limits::nestingDepth) addNodes(scope.inside({id, called}));
      }
      for (size_t k = 0; k < node.outputs.size(); ++k) {
        const ValueId output = node.outputs[k];
        // Further outputs that nothing reads are mostly for training.
        if (output == noId || (k > 0 && !used.contains(output)) || graph.values[output].isVariable())
          continue;
        const bool isOutput = scope.calls.empty() && outputNames_.contains(output);
        const TensorRef ref{scope, output};
        found_.push_back({isOutput ? outputNames_.at(output) : qualifiedName(model_, ref), ref});
      }
    }
  }

  const Model& model_;
  std::map<ValueId, std::string> outputNames_;
  std::vector<NamedTensor> found_;
  int64_t visited_ = 0;
};

}  // namespace

std::vector<NamedTensor> everyTensor(const Model& model, GraphId root, const Signature* signature) {
  return TensorLister(model).list(root, signature);
}

bool isPattern(std::string_view name) { return name.find_first_of("*?[") != std::string_view::npos; }

std::vector<NamedTensor> resolvePattern(const Model& model, GraphId root, const Signature* signature,
                                        const std::string& name) {
  std::optional<Error> asName;
  try {
    return resolveName(model, root, signature, name);
  } catch (const Error& error) {
    if (!isPattern(name)) throw;
    asName = error;
  }
  const auto matches = [&](const std::string& text) { return fnmatch(name.c_str(), text.c_str(), 0) == 0; };
  std::vector<NamedTensor> found;
  for (const NamedTensor& tensor : everyTensor(model, root, signature)) {
    const NodeId node = valueAt(model, tensor.ref).producer;
    if (matches(tensor.name) || matches(qualifiedName(model, tensor.ref)) ||
        (node != noId && matches(qualifiedName(model, NodeRef{tensor.ref.scope, node}))))
      found.push_back(tensor);
  }
  if (found.empty()) wrongUsage("nothing matches the pattern, and {}", asName->what());
  return found;
}

}  // namespace opscope
