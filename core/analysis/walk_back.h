#pragma once

#include <functional>
#include <unordered_set>
#include <vector>

namespace opscope {

// Where the ways back from `start` first meet `isBoundary`, which is asked once for each. The others on those
// ways, `start` included, go to `passed`.
template <class Id, class ParentsOf>
std::vector<Id> walkBack(Id start, const ParentsOf& parentsOf, const std::function<bool(Id)>& isBoundary,
                         std::vector<Id>* passed) {
  std::vector<Id> boundary;
  std::vector<Id> pending = {start};
  std::unordered_set<Id> seen;
  while (!pending.empty()) {
    const Id next = pending.back();
    pending.pop_back();
    if (passed != nullptr) passed->push_back(next);
    for (const Id parent : parentsOf(next)) {
      if (seen.insert(parent).second) (isBoundary(parent) ? boundary : pending).push_back(parent);
    }
  }
  return boundary;
}

}  // namespace opscope
