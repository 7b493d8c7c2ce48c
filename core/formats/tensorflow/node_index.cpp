#include "formats/tensorflow/node_index.h"

#include <charconv>

#include "base/text.h"

namespace opscope::tensorflow {

TensorName::TensorName(std::string_view text) : node(text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return;
  const char* last = text.data() + text.size();
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data() + colon + 1, last, number);
  if (error != std::errc() || end != last) return;
  node = text.substr(0, colon);
  port = number;
}

NodeIndex::NodeIndex(const Graph& graph) : graph_(graph) {
  nodes_.reserve(graph.nodes.size());
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const auto [entry, isNew] = nodes_.emplace(graph.nodes[id].name, id);
    if (!isNew) entry->second = noId;
  }
}

NodeId NodeIndex::node(std::string_view name) const {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? noId : found->second;
}

ValueId NodeIndex::tensor(std::string_view name) const {
  const TensorName parts(name);
  const NodeId id = node(parts.node);
  if (id == noId || parts.port >= std::ssize(graph_.nodes[id].outputs)) return noId;
  return graph_.nodes[id].outputs[parts.port];
}

std::string NodeIndex::whyAbsent(std::string_view nodeName) const {
  if (!nodes_.contains(nodeName)) return "the graph has no node " + inQuotes(nodeName);
  if (node(nodeName) == noId) return "the graph has several nodes named " + inQuotes(nodeName);
  return describeNode(graph_, node(nodeName)) + " has no such output";
}

NodeId inputProducer(const Graph& graph, const Node& node, size_t input) {
  return input < node.inputs.size() ? graph.values[node.inputs[input]].producer : noId;
}

}  // namespace opscope::tensorflow
