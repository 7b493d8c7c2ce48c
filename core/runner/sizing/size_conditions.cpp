#include "runner/sizing/size_conditions.h"

#include <algorithm>

#include "base/text.h"
#include "runner/inputs.h"

namespace opscope {

SizeConditions::SizeConditions(const Model& model, const RunOptions& options)
    : graph_(model.graphs.at(options.root)) {
  if (graph_.conditions.empty()) return;
  inputs_ = inputTypes(graph_);
  for (auto& [value, type] : inputs_) {
    const auto feed = options.feeds.find({{.root = options.root}, value});
    // A feed of another rank is refused for that.
    if (feed != options.feeds.end() && type.shape && feed->second.rank() == std::ssize(*type.shape))
      type.shape = feed->second.type().shape;
  }
  for (size_t index = 0; index < graph_.conditions.size(); ++index) {
    graph_.conditions[index].isBroken([&](ValueId input, int64_t axis) {
      for (const std::string& name : axisOf(input, axis).names()) conditionsOn_[name].insert(index);
      return Dim::unknown();
    });
  }
}

Dim SizeConditions::axisOf(ValueId input, int64_t axis) const {
  const auto found = inputs_.find(input);
  if (found == inputs_.end()) return {};
  const Shape& shape = found->second.shape;
  return shape && axis >= 0 && axis < std::ssize(*shape) ? (*shape)[axis] : Dim::unknown();
}

bool SizeConditions::holdFor(const std::string& name, const DimSizes& sizes) const {
  const InputCondition::Sizes sizeOf = [&](ValueId input, int64_t axis) {
    return axisOf(input, axis).with(sizes);
  };
  return !concern(name) || std::ranges::none_of(conditionsOn_.at(name), [&](size_t index) {
    return graph_.conditions[index].isBroken(sizeOf);
  });
}

void SizeConditions::check(const DimSizes& sizes) const {
  for (const InputCondition& condition : graph_.conditions) {
    std::vector<std::pair<ValueId, int64_t>> asked;
    const bool isBroken = condition.isBroken([&](ValueId input, int64_t axis) {
      if (std::ranges::count(asked, std::pair(input, axis)) == 0) asked.emplace_back(input, axis);
      return axisOf(input, axis).with(sizes);
    });
    if (!isBroken) continue;
    std::vector<std::string> facts;
    facts.reserve(asked.size());
    for (const auto& [input, axis] : asked) {
      const Dim dim = axisOf(input, axis);
      facts.push_back(fmt::format("axis {} of {} is {}{}", axis, inQuotes(graph_.valueName(input)),
                                  dim.with(sizes).toString(),
                                  dim.isInteger() ? "" : " (" + dim.toString() + ")"));
    }
    wrongUsage("the model was exported only for sizes at which {}, but {}", condition.text,
               joined(facts, ", "));
  }
}

}  // namespace opscope
