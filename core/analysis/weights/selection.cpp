#include "analysis/weights/selection.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace opscope {
namespace {

bool matchesName(const std::string& pattern, const std::string& name) {
  const bool isPath = !pattern.empty() && name.starts_with(pattern) &&
                      (name.size() == pattern.size() || pattern.back() == '.' ||
                       name[pattern.size()] == '.' || name[pattern.size()] == '/');
  return isPath || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace

bool TensorChoice::includes(const std::string& name) const {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return matchesName(pattern, name);
         });
}

void requireMatches(const TensorChoice& choice, const std::vector<std::string>& names) {
  for (const std::string& pattern : choice.patterns) {
    if (std::ranges::any_of(names, [&](const std::string& name) { return matchesName(pattern, name); }))
      continue;
    std::vector<std::string> nearest = nearestNames(pattern, names);
    std::ranges::transform(nearest, nearest.begin(), inQuotes);
    wrongUsage("there is no tensor {}{}", inQuotes(pattern),
               nearest.empty() ? "" : "; the nearest are " + joined(nearest, ", "));
  }
}

std::vector<TensorRef> chosenTensors(const Model& model, const TensorChoice& choice) {
  const std::vector<ValueInfo>& values = model.graphs[0].values;
  if (values.empty()) wrongUsage("the file holds no tensors");
  std::vector<std::string> names;
  std::vector<TensorRef> chosen;
  names.reserve(values.size());
  for (ValueId value = 0; value < std::ssize(values); ++value) {
    names.push_back(values[value].name);
    if (choice.includes(names.back())) chosen.push_back({{}, value});
  }
  requireMatches(choice, names);
  return chosen;
}

}  // namespace opscope
