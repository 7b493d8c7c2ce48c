#pragma once

#include <compare>
#include <string>
#include <vector>

#include "model/model.h"

namespace opscope {

// One step into the graph that a node runs.
struct Call {
  NodeId node = noId;
  GraphId graph = noId;

  auto operator<=>(const Call&) const = default;
};

// One instance of a graph. A function that is called twice has two, each with its own shapes and values.
struct Scope {
  GraphId root = 0;
  std::vector<Call> calls;

  auto operator<=>(const Scope&) const = default;
  GraphId graph() const { return calls.empty() ? root : calls.back().graph; }
  Scope inside(Call call) const;
};

struct NodeRef {
  Scope scope;
  NodeId node = noId;

  auto operator<=>(const NodeRef&) const = default;
};

struct TensorRef {
  Scope scope;
  ValueId value = noId;

  auto operator<=>(const TensorRef&) const = default;
};

const Node& nodeAt(const Model& model, const NodeRef& ref);
const ValueInfo& valueAt(const Model& model, const TensorRef& ref);
std::vector<TensorRef> outputsOf(const Model& model, const NodeRef& ref);

// The names that users see and type: "call/inner". Where a node runs several graphs, the graph's name
// stands between: "if/then_branch/inner". The prefix is empty or ends in a slash.
std::string scopePrefix(const Model& model, const Scope& scope);
std::string qualifiedName(const Model& model, const NodeRef& ref);
std::string qualifiedName(const Model& model, const TensorRef& ref);

}  // namespace opscope
