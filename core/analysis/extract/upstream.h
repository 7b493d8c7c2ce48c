#pragma once

#include <set>

#include "formats/part_writer.h"

namespace opscope {

// Follows a model's edges across the borders of its graphs.
class Tracer {
 public:
  // `freezes` is that of the format's PartWriter.
  Tracer(const Model& model, bool freezes) : model_(model), freezes_(freezes) {}

  // The tensor that this one only stands for: what a body captures, and what goes into or out of an inlined
  // call.
  TensorRef source(TensorRef tensor) const;

  // All that `outputs` depend on as one graph, which ends at the `cuts`. Both are sources.
  Part upstream(const std::vector<TensorRef>& outputs, const std::set<TensorRef>& cuts) const;

 private:
  class Walk;

  bool inlines(const Node& node) const { return freezes_ && node.role == Role::Call; }
  Scope calleeOf(const NodeRef& call) const;
  std::optional<TensorRef> aliasOf(const TensorRef& tensor) const;
  std::vector<NodeRef> controlSources(NodeRef node) const;

  const Model& model_;
  bool freezes_;
};

// The node that runs the innermost graph of a scope that has calls.
NodeRef callerOf(const Scope& scope);

}  // namespace opscope
