#include "model/scope.h"

namespace opscope {

Scope Scope::inside(Call call) const {
  Scope inner = *this;
  inner.calls.push_back(call);
  return inner;
}

const Node& nodeAt(const Model& model, const NodeRef& ref) {
  return model.graphs.at(ref.scope.graph()).nodes.at(ref.node);
}

const ValueInfo& valueAt(const Model& model, const TensorRef& ref) {
  return model.graphs.at(ref.scope.graph()).values.at(ref.value);
}

std::vector<TensorRef> outputsOf(const Model& model, const NodeRef& ref) {
  std::vector<TensorRef> outputs;
  for (const ValueId value : nodeAt(model, ref).outputs) {
    if (value != noId) outputs.push_back({ref.scope, value});
  }
  return outputs;
}

std::string scopePrefix(const Model& model, const Scope& scope) {
  std::string prefix;
  const Graph* outer = &model.graphs[scope.root];
  for (const Call& call : scope.calls) {
    const Graph& inner = model.graphs[call.graph];
    prefix += outer->nodeName(call.node) + "/";
    if (outer->nodes[call.node].calledGraphs().size() != 1) {
      prefix += (inner.name.empty() ? std::to_string(call.graph) : inner.name) + "/";
    }
    outer = &inner;
  }
  return prefix;
}

std::string qualifiedName(const Model& model, const NodeRef& ref) {
  return scopePrefix(model, ref.scope) + model.graphs[ref.scope.graph()].nodeName(ref.node);
}

std::string qualifiedName(const Model& model, const TensorRef& ref) {
  return scopePrefix(model, ref.scope) + model.graphs[ref.scope.graph()].valueName(ref.value);
}

}  // namespace opscope
