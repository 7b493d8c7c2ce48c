#include "runner/sizing/ranges.h"

#include <algorithm>

#include "base/text.h"
#include "runner/inputs.h"
#include "runner/sizing/size_conditions.h"

namespace opscope {
namespace {

struct FedAxis {
  ValueId input;
  int axis;
  Dim dim;
  int64_t size;
};

std::vector<FedAxis> namedAxesOfFeeds(const Model& model, const RunOptions& options) {
  std::vector<FedAxis> axes;
  for (const auto& [value, type] : inputTypes(model.graphs.at(options.root))) {
    const auto feed = options.feeds.find({{.root = options.root}, value});
    if (feed == options.feeds.end() || !type.shape || feed->second.rank() != std::ssize(*type.shape))
      continue;
    for (int axis = 0; axis < feed->second.rank(); ++axis) {
      const Dim dim = (*type.shape)[axis];
      if (!dim.isInteger()) axes.push_back({value, axis, dim, feed->second.shape()[axis]});
    }
  }
  std::ranges::stable_sort(axes, {}, [](const FedAxis& fed) { return fed.dim.names().size(); });
  return axes;
}

// PyTorch makes the names up, so they tell a user nothing.
std::string placeOfDimension(const Graph& graph, const std::string& name, int64_t size) {
  for (const auto& [value, type] : inputTypes(graph)) {
    const Dims shape = type.shape.value_or(Dims());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].names() != std::vector{name}) continue;
      const std::string place = fmt::format("axis {} of input {}", axis, inQuotes(graph.valueName(value)));
      if (shape[axis].name() == name) return "; it is " + place;
      return fmt::format("; {} is {} = {}", place, shape[axis].toString(),
                         shape[axis].with(DimSizes{{name, size}}).toString());
    }
  }
  return "";
}

}  // namespace

bool isLinearInOneName(Dim dim) {
  size_t names = 0;
  for (const Dim::Term& term : dim.terms()) names += term.names.size();
  return names == 1;
}

std::optional<int64_t> sizeThatGives(Dim dim, int64_t size) {
  const std::string name = dim.names()[0];
  const Dim rest = dim.with(DimSizes{{name, 0}});
  const int64_t found = ((size - rest) / ((dim - rest) / Dim::named(name))).value();
  return found >= 0 && dim.with(DimSizes{{name, found}}).is(size) ? std::optional(found) : std::nullopt;
}

void checkSizes(const Model& model, const RunOptions& options, const DimSizes& sizes) {
  for (const auto& [name, size] : sizes) {
    const auto found = model.dimensionRanges.find(name);
    if (found == model.dimensionRanges.end()) continue;
    const DimensionRange& range = found->second;
    if (size >= range.least && size <= range.most.value_or(INT64_MAX)) continue;
    wrongUsage("dimension {} is {}, but the model was exported only for sizes {}{}", inQuotes(name), size,
               range.most ? fmt::format("from {} to {}", range.least, *range.most)
                          : fmt::format("of {} or more", range.least),
               placeOfDimension(model.graphs.at(options.root), name, size));
  }
  SizeConditions(model, options).check(sizes);
}

void bindFedSizes(const Model& model, RunOptions& options) {
  const Graph& graph = model.graphs.at(options.root);
  std::map<std::string, ValueId> shownBy;
  for (const FedAxis& fed : namedAxesOfFeeds(model, options)) {
    const auto refuse = [&](const std::string& cause) {
      wrongUsage("input {}: axis {} is {}, but the model was exported with the dimension {} there, {}",
                 inQuotes(graph.valueName(fed.input)), fed.axis, fed.size, inQuotes(fed.dim.toString()),
                 cause);
    };
    const Dim open = fed.dim.with(options.dims);
    if (isLinearInOneName(open)) {
      const std::optional<int64_t> size = sizeThatGives(open, fed.size);
      if (!size) refuse(fmt::format("and no whole {} gives that", open.names()[0]));
      options.dims[open.names()[0]] = size.value_or(0);
      shownBy[open.names()[0]] = fed.input;
    }
    // Where a file gives no range, a name is only a label, and runtimes do not hold inputs to it.
    const std::string name = fed.dim.name();
    if (!open.differsFrom(fed.size) || (!name.empty() && !model.dimensionRanges.contains(name))) continue;
    refuse(
        fmt::format("which is {}{}", open.value(),
                    shownBy.contains(name) ? " in input " + inQuotes(graph.valueName(shownBy[name])) : ""));
  }
  checkSizes(model, options, options.dims);
}

}  // namespace opscope
