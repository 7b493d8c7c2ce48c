#include "engine/plan/result_cache.h"

namespace opscope::plan {
namespace {

int64_t costOf(const StoredResult& result) {
  constexpr int64_t bookkeeping = 400;  // A loop leaves very many scalars.
  return static_cast<int64_t>(result.buffer.byteSize()) + bookkeeping;
}

}  // namespace

const StoredResult* ResultCache::find(Slot slot) {
  const auto found = index_.find(slot);
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return &found->second->second;
}

void ResultCache::insert(Slot slot, StoredResult result) {
  if (costOf(result) > budget_) return;
  if (const auto found = index_.find(slot); found != index_.end()) erase(found->second);
  bytes_ += costOf(result);
  entries_.emplace_front(slot, std::move(result));
  index_[slot] = entries_.begin();
  setBudget(budget_);
}

void ResultCache::setBudget(int64_t bytes) {
  budget_ = bytes;
  while (bytes_ > budget_ && !entries_.empty()) erase(std::prev(entries_.end()));
}

void ResultCache::erase(Entries::iterator entry) {
  bytes_ -= costOf(entry->second);
  index_.erase(entry->first);
  entries_.erase(entry);
}

}  // namespace opscope::plan
