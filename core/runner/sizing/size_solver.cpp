#include "runner/sizing/size_solver.h"

#include <algorithm>

#include "runner/sizing/ranges.h"

namespace opscope {

SizeSolver::SizeSolver(std::vector<Demand> demands, std::map<std::string, DimensionRange> ranges,
                       const SizeConditions& conditions)
    : demands_(std::move(demands)), ranges_(std::move(ranges)), conditions_(conditions) {
  for (size_t i = 0; i < demands_.size(); ++i) {
    for (const std::string& name : (demands_[i].size - demands_[i].wanted).names())
      demandsOn_[name].push_back(i);
  }
}

bool SizeSolver::isInRange(const std::string& name, int64_t size) const {
  const auto range = ranges_.find(name);
  if (range == ranges_.end()) return size >= 1;
  return size >= range->second.least && size <= range->second.most.value_or(INT64_MAX);
}

bool SizeSolver::spread(std::vector<std::string>& names) {
  bool isMet = true;
  for (size_t next = 0; next < names.size(); ++next) {
    for (const size_t index : demandsOn_[names[next]]) {
      const Demand& demand = demands_[index];
      const Dim spare = (demand.size - demand.wanted).with(sizes_);
      if (spare.isInteger()) isMet = isMet && (spare.is(0) || (demand.orMore && spare.value() > 0));
      if (demand.orMore || !isLinearInOneName(spare)) continue;
      const std::string name = spare.names()[0];
      const std::optional<int64_t> size = sizeThatGives(spare, 0);
      isMet = isMet && size && isInRange(name, *size);
      if (!size) continue;
      sizes_[name] = *size;
      names.push_back(name);
    }
  }
  return isMet;
}

void SizeSolver::impose(const DimSizes& given) {
  sizes_.insert(given.begin(), given.end());
  std::vector<std::string> names;
  names.reserve(demandsOn_.size());
  for (const auto& [name, demands] : demandsOn_) names.push_back(name);
  spread(names);
}

void SizeSolver::choose(const std::string& name, int64_t wanted) {
  if (sizes_.contains(name)) return;
  if (const auto range = ranges_.find(name); range != ranges_.end())
    wanted = std::max(std::min(wanted, range->second.most.value_or(INT64_MAX)), range->second.least);
  constexpr int64_t near = 64;
  int64_t spreadsLeft = 2 * near + 1;
  const auto trySize = [&](int64_t size) {
    std::vector<std::string> names = {name};
    sizes_[name] = size;
    const auto holds = [&](const std::string& sized) { return conditions_.holdFor(sized, sizes_); };
    if (isInRange(name, size) && holds(name) && spreadsLeft-- > 0 && spread(names) &&
        std::ranges::all_of(names, holds))
      return true;
    for (const std::string& undone : names) sizes_.erase(undone);
    return false;
  };
  const auto goesOn = [&](int64_t distance) {
    return spreadsLeft > 0 && (distance <= near || (conditions_.concern(name) && farTriesLeft_-- > 0));
  };
  for (int64_t distance = 0; wanted < INT32_MAX && goesOn(distance); ++distance) {
    if (distance <= wanted && trySize(wanted - distance)) return;
    if (distance > 0 && trySize(wanted + distance)) return;
  }
  std::vector<std::string> names = {name};
  sizes_[name] = wanted;
  spread(names);
}

}  // namespace opscope
