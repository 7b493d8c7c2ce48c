#pragma once

#include <list>
#include <unordered_map>

#include "engine/executor.h"

namespace opscope::plan {

// Computed slots, under a budget. The one that was used longest ago goes first.
class ResultCache {
 public:
  const StoredResult* find(Slot slot);
  void insert(Slot slot, StoredResult result);

  void setBudget(int64_t bytes);
  int64_t bytes() const { return bytes_; }

 private:
  using Entries = std::list<std::pair<Slot, StoredResult>>;

  void erase(Entries::iterator entry);

  Entries entries_;  // The latest first.
  std::unordered_map<Slot, Entries::iterator> index_;
  int64_t budget_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace opscope::plan
