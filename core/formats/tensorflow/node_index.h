#pragma once

#include <unordered_map>

#include "model/model.h"

namespace opscope::tensorflow {

// "conv:1" is port 1 of the node "conv", and "conv" is its port 0.
struct TensorName {
  explicit TensorName(std::string_view text);

  std::string_view node;
  int64_t port = 0;
};

// Finds nodes by name. The graph must gain no nodes while this is in use.
class NodeIndex {
 public:
  explicit NodeIndex(const Graph& graph);

  NodeId node(std::string_view name) const;  // noId unless exactly one node has that name.
  NodeId producerOf(std::string_view tensorName) const { return node(TensorName(tensorName).node); }
  ValueId tensor(std::string_view name) const;  // noId if the graph lacks it.
  // Why there is no such node or tensor.
  std::string whyAbsent(std::string_view nodeName) const;

 private:
  const Graph& graph_;
  std::unordered_map<std::string_view, NodeId> nodes_;
};

// The attribute if the node has it with that type, else null.
template <class T>
const T* attributeOf(const Node& node, std::string_view name) {
  return std::get_if<T>(node.attribute(name));
}

// The node that gives an input; noId if there is no such input or nothing gives it.
NodeId inputProducer(const Graph& graph, const Node& node, size_t input);

}  // namespace opscope::tensorflow
