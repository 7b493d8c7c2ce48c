#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/scope.h"

namespace opscope {

// One call of one of the author's modules.
struct ModuleCall {
  std::string path;       // From the root: "model.layers.1.mlp".
  std::string className;  // As the file gives it: "transformers.models.llama.modeling_llama.LlamaMLP".
  int call = 0;           // Which call of that module it is, where the file says. The first is 0.

  bool operator==(const ModuleCall&) const = default;
};

// Where a node came from, in the terms of the model's author.
struct Origin {
  enum class Basis : uint8_t {
    Traced,      // The graph is the one that the author's code made, and numbers each module's calls.
    Converted,   // An exporter noted it, and may then have merged or dropped nodes.
    Named,       // Read from the names in the file.
    Neighbours,  // The file does not say. `modules` is where the nodes around it are.
  };

  std::vector<ModuleCall> modules;  // From outer to inner. The root, whose path is empty, is left out.
  std::string traceback;            // Python's text, innermost frame last.
  Basis basis = Basis::Traced;
  // The node may also do the work of an op that came before it, or after it, in the author's code.
  bool fusesEarlier = false;
  bool fusesLater = false;
  std::string foldedModule;  // A module whose weights went into this node, and which has no node of its own.
  // For Converted, the traced node that this one was made from, as PyTorch prints it:
  // "%relu : [num_users=1] = call_function[target=torch.ops.aten.relu.default](args = (%add,), kwargs = {})".
  std::string tracedNode;
};

// Whether the file itself says where the node came from.
inline bool hasOwnOrigin(const Node& node) {
  return node.origin && node.origin->basis != Origin::Basis::Neighbours;
}

// The origin that names a node's module: its own, or in a body that names none, its caller's. May be null.
const Origin* moduleOriginOf(const Model& model, const NodeRef& node);
// The path of the innermost module, which is empty for the root. Nothing if the file does not say.
std::optional<std::string> modulePathOf(const Model& model, const NodeRef& node);
// For a table: that path, "layer1.conv + bn" where one is folded in, "near PATH" for a node that a tool
// added, or empty. Of a tensor, its producer's.
std::string moduleLabel(const Model& model, const NodeRef& node);
std::string moduleLabel(const Model& model, const TensorRef& tensor);
// For messages, after a node: " in module 'head.fc1'", or empty. `origin` may be null.
std::string describeModule(const Origin* origin);
bool hasOrigins(const Model& model);
// Where origins were read from names such as "/layer1/layer1.0/Add", "layer1.0" for "/layer1/layer1.0".
std::optional<std::string_view> moduleOfNameScope(const Graph& graph, std::string_view scope);

std::string_view shortClassName(std::string_view className);  // "LlamaMLP"

// Gives the nodes that have no origin that of their neighbours, if any node has one. linkModel calls it.
void adoptNeighbours(Graph& graph);

}  // namespace opscope
