#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "engine/fingerprint.h"

namespace opscope {

// A slot's elements, with its axes in the order in which they lie in memory.
struct StoredResult {
  Tensor buffer;  // On the device. Axis i is the slot's axis order[i].
  Ints order;
  bool constant = false;  // It depends on Constants alone.
};

// All that one device keeps from run to run, for every session, under one budget. Any thread may use it.
class TensorCache {
 public:
  // So that neither can crowd the other out, the larger gives way, with what it used longest ago.
  enum class Shelf : uint8_t { Results, Weights };

  std::optional<StoredResult> find(Shelf shelf, const Fingerprint& key);
  // It is of no more use once `owner` has gone. The shelf is then cut to `mostBytes`, if the budget is
  // larger.
  void insert(Shelf shelf, const Fingerprint& key, StoredResult value, std::weak_ptr<const void> owner,
              int64_t mostBytes = INT64_MAX);
  void dropOrphans();

  void setBudget(int64_t bytes);
  int64_t bytes() const;

 private:
  struct Entry {
    Fingerprint key;
    StoredResult value;
    std::weak_ptr<const void> owner;
  };

  struct Entries {
    std::list<Entry> latestFirst;
    std::unordered_map<Fingerprint, std::list<Entry>::iterator, Fingerprint::Hash> index;
    int64_t bytes = 0;

    void erase(std::list<Entry>::iterator entry);
  };

  void fitBudget();

  mutable std::mutex mutex_;
  std::array<Entries, 2> shelves_;
  int64_t budget_ = INT64_MAX;
};

}  // namespace opscope
