#pragma once

#include <gmock/gmock.h>

#include "diagram/diagram.h"
#include "model/catalog.h"

namespace opscope::test {

// Builds models for drawing. Each node has one output, named like it.
class Sketch {
 public:
  Sketch() { model_.graphs.emplace_back(); }

  Model& model() { return model_; }
  Graph& graph() { return model_.graphs[current_]; }
  Node& last() { return graph().nodes.back(); }

  // Later calls add to a new graph.
  GraphId beginGraph(const std::string& name) {
    model_.graphs.push_back({.name = name});
    return current_ = static_cast<GraphId>(model_.graphs.size()) - 1;
  }
  void backToMain() { current_ = 0; }

  ValueId input(const std::string& name) {
    return graph().inputs.emplace_back(graph().addValue({name, {DType::Float32, Dims{1, 8}}}));
  }
  ValueId weight(const Ints& shape) {
    return graph().addValue({.weight = Weight(Tensor::zeros(DType::Float32, shape))});
  }
  void output(ValueId value) { graph().outputs.push_back(value); }

  ValueId node(const std::string& op, const std::string& name, const std::vector<ValueId>& inputs,
               Role role = Role::Operation) {
    const ValueId output = graph().addValue({name});
    graph().addNode({.name = name, .op = op, .role = role, .inputs = inputs, .outputs = {output}});
    return output;
  }

  ValueId call(const std::string& name, GraphId callee, const std::vector<ValueId>& inputs,
               Role role = Role::Call) {
    const ValueId output = node("Call", name, inputs, role);
    last().attributes.emplace_back("f", GraphRef{callee, "f"});
    return output;
  }

  diagram::GroupTreePtr tree() {
    auto model = std::make_shared<Model>(model_);
    model->catalog = std::make_shared<Catalog>(std::vector<OpSchema>());
    linkModel(*model);
    return diagram::buildGroupTree(model, 0, model->signature(""));
  }

 private:
  Model model_;
  GraphId current_ = 0;
};

inline diagram::Diagram draw(const diagram::GroupTreePtr& tree, const diagram::Options& options = {}) {
  return buildDiagram(tree, nullptr, options);
}

inline std::vector<std::string> titlesOf(const diagram::Diagram& drawn) {
  std::vector<std::string> titles;
  titles.reserve(drawn.boxes.size());
  for (const diagram::Box& box : drawn.boxes) titles.push_back(box.title);
  return titles;
}

// "a>b" for each edge.
inline std::multiset<std::string> edgesOf(const diagram::Diagram& drawn) {
  std::multiset<std::string> edges;
  for (const diagram::Edge& edge : drawn.edges)
    edges.insert(drawn.nameOf(edge.from) + ">" + drawn.nameOf(edge.to));
  return edges;
}

inline int64_t nodesShown(const diagram::Diagram& drawn) {
  int64_t nodes = 0;
  for (const diagram::Box& box : drawn.boxes) nodes += box.rootNodes;
  for (const diagram::Frame& frame : drawn.frames) nodes += frame.rootNodes;
  return nodes;
}

}  // namespace opscope::test
