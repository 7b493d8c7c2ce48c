#include "model/model.h"

#include "base/error.h"
#include "base/text.h"
#include "model/catalog.h"

namespace opscope {

const AttributeValue* Node::attribute(std::string_view attributeName) const {
  for (const Attribute& candidate : attributes) {
    if (candidate.name == attributeName) return &candidate.value;
  }
  return nullptr;
}

std::string Node::inputName(size_t position) const {
  if (position < inputNames.size()) return inputNames[position];
  const size_t own = inputs.size() - std::clamp<size_t>(capturedInputs, 0, inputs.size());
  if (position >= own) return "captured";
  return schema != nullptr ? argumentName(schema->inputs, position, own) : std::to_string(position);
}

std::vector<GraphId> Node::calledGraphs() const {
  std::vector<GraphId> graphs;
  const auto add = [&](const GraphRef& reference) {
    if (reference.graph != noId) graphs.push_back(reference.graph);
  };
  for (const Attribute& candidate : attributes) {
    if (const auto* one = std::get_if<GraphRef>(&candidate.value)) add(*one);
    if (const auto* many = std::get_if<std::vector<GraphRef>>(&candidate.value)) {
      for (const GraphRef& reference : *many) add(reference);
    }
  }
  return graphs;
}

ValueId Graph::addValue(ValueInfo value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size() - 1);
}

NodeId Graph::addNode(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<NodeId>(nodes.size() - 1);
}

std::string Graph::valueName(ValueId value) const {
  return values[value].name.empty() ? std::to_string(value) : values[value].name;
}

std::string Graph::nodeName(NodeId node) const {
  if (!nodes[node].name.empty()) return nodes[node].name;
  for (const ValueId output : nodes[node].outputs) {
    if (output != noId) return valueName(output);
  }
  return fmt::format("{}#{}", nodes[node].op, node);
}

const Signature* Model::signature(std::string_view name) const {
  if (name.empty()) return signatures.empty() ? nullptr : &signatures.front();
  std::vector<std::string> names;
  for (const Signature& candidate : signatures) {
    if (candidate.name == name) return &candidate;
    names.push_back(inQuotes(candidate.name));
  }
  malformed("there is no signature {}; the model has {}", inQuotes(name),
            names.empty() ? "none" : joined(names, ", "));
}

std::vector<std::vector<NodeId>> consumersOf(const Graph& graph) {
  std::vector<std::vector<NodeId>> consumers(graph.values.size());
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    for (const ValueId input : graph.nodes[id].inputs) {
      if (input == noId) continue;
      if (consumers[input].empty() || consumers[input].back() != id) consumers[input].push_back(id);
    }
  }
  return consumers;
}

std::string describeNode(const Graph& graph, NodeId node) {
  return fmt::format("node {} ({})", inQuotes(graph.nodeName(node)), printable(graph.nodes[node].op, 100));
}

}  // namespace opscope
