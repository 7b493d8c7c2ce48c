#include "runner/shapes.h"

#include <algorithm>

#include "runner/inputs.h"
#include "runner/sizing/ranges.h"
#include "runner/sizing/relations.h"

namespace opscope {
namespace {

// It takes three names for one to be the sum of others, unless it is written as an expression.
bool mayHaveSums(const Graph& graph, const DimSizes& dims) {
  const std::vector<std::string> names = dimensionNames(graph);
  if (std::ranges::all_of(names, [&](const std::string& name) { return dims.contains(name); })) return false;
  return names.size() >= 3 ||
         std::ranges::any_of(names, [](const std::string& name) { return Dim::parse(name).name() != name; });
}

}  // namespace

Inference inferShapes(const Model& model, GraphId root, const DimSizes& dims, const Task& task) {
  const RunOptions options{.root = root};
  checkSizes(model, options, dims);
  const Graph& graph = model.graphs.at(root);
  const InputTypes declared = inputTypes(graph, dims);
  if (!mayHaveSums(graph, dims)) return ShapeTrace(model, options, declared, task).inference();
  Relations relations(model, options, Relations::Extent::Sums, {}, task);
  Inference inference = dims.empty()
                            ? relations.trace().inference()
                            : ShapeTrace(model, options, relations.resolvedInputs(dims), task).inference();
  // An input keeps the names by which the user sizes it.
  for (const auto& [value, type] : declared) {
    Shape& shown = inference.types[value].shape;
    if (!shown || !type.shape || shown->size() != type.shape->size() || graph.values[value].weight) continue;
    for (size_t axis = 0; axis < shown->size(); ++axis) {
      if (!(*shown)[axis].names().empty()) (*shown)[axis] = (*type.shape)[axis];
    }
  }
  return inference;
}

}  // namespace opscope
