#include "runner/sizing/relations.h"

#include <algorithm>

#include "runner/inputs.h"

namespace opscope {
namespace {

// A demand that is not met leaves sizes unknown, which may hide the next one.
constexpr int mostPasses = 4;

bool isSumOfNames(Dim dim) {
  return std::ranges::count_if(dim.terms(), [](const Dim::Term& term) { return !term.names.empty(); }) > 1;
}

}  // namespace

Relations::Relations(const Model& model, const RunOptions& options, Extent extent, DimSizes usual,
                     const Task& task)
    : inputs_(inputTypes(model.graphs.at(options.root))), extent_(extent), usual_(std::move(usual)) {
  RunOptions open{.root = options.root, .feeds = options.feeds};
  for (const auto& [value, type] : inputs_) {
    if (type.shape) open.feeds.erase({{.root = options.root}, value});
    for (const Dim dim : type.shape.value_or(Dims())) {
      for (const std::string& name : dim.names()) order_.try_emplace(name, order_.size());
    }
  }
  for (int pass = 1;; ++pass) {
    trace_.reset();
    trace_ = std::make_unique<ShapeTrace>(model, open, resolvedInputs(), task);
    if (pass == mostPasses || order_.empty()) break;
    const size_t known = solutions_.size();
    unsolved_.clear();
    for (const Demand& demand : demandsOf(*trace_)) {
      if (counts(demand) && !solve(demand)) unsolved_.push_back(demand);
    }
    if (solutions_.size() == known) addWrittenExpressions();
    if (solutions_.size() == known) break;
  }
}

// These come after the graph's own demands: exporters call a mask "past_sequence_length + 1" however many
// steps are new.
void Relations::addWrittenExpressions() {
  for (const auto& [name, number] : order_) {
    const Dim written = Dim::parse(name);
    if (written.name() != name && !solutions_.contains(name)) {
      const Dim value = resolve(written);
      if (std::ranges::count(value.names(), name) == 0) solutions_[name] = value;
    }
  }
}

bool Relations::counts(const Demand& demand) const {
  if (extent_ == Extent::Sums && !isSumOfNames(demand.size) && !isSumOfNames(demand.wanted)) return false;
  const Dim spare = (demand.size - demand.wanted).with(usual_);
  return !spare.isUnknown() && (!spare.isInteger() || spare.is(0) || (demand.orMore && spare.value() > 0));
}

bool Relations::solve(const Demand& demand) {
  if (demand.orMore) return false;
  const Dim size = resolve(demand.size);
  Dim difference = size - resolve(demand.wanted);
  if (difference.is(0)) return true;
  // A factor that both have says nothing: batch*n = 784*batch.
  for (const std::string& name : difference.names()) {
    const Dim rest = difference / Dim::named(name);
    if (!rest.isUnknown() && !rest.isInteger()) difference = rest;
  }
  std::vector<std::string> names = difference.names();
  const auto isGivenUp = [&](const std::string& name) {
    return name.starts_with("min(") && !order_.contains(name);
  };
  if (std::ranges::any_of(names, isGivenUp)) return true;  // A slice's own name, which no input can set.
  const auto placeOf = [&](const std::string& name) { return order_.contains(name) ? order_.at(name) : 0; };
  std::ranges::sort(names, std::greater(), placeOf);
  for (const std::string& name : names) {
    const Dim rest = difference.with(DimSizes{{name, 0}});
    const Dim factor = (difference - rest) / Dim::named(name);
    if (!factor.isInteger() || factor.is(0)) continue;
    const Dim value = rest * -1 / factor;
    if (!value.atLeast(0) || value * factor != rest * -1) continue;
    // A cache can be empty, but n = 2*n is no reason to empty everything.
    if (value.isInteger() && (extent_ == Extent::Sums || size.with(DimSizes{{name, value.value()}}).is(0)))
      continue;
    solutions_[name] = value;
    return true;
  }
  return false;
}

Dim Relations::resolve(Dim dim, const DimSizes& sizes) const {
  constexpr int longestChain = 64;
  for (int step = 0; step < longestChain; ++step) {
    const Dim next = dim.with(sizes).with(solutions_);
    if (std::exchange(dim, next) == next) break;
  }
  return dim;
}

InputTypes Relations::resolvedInputs(const DimSizes& sizes) const {
  InputTypes types = inputs_;
  for (auto& [value, type] : types) {
    if (!type.shape) continue;
    for (Dim& dim : *type.shape) dim = resolve(dim, sizes);
  }
  return types;
}

}  // namespace opscope
