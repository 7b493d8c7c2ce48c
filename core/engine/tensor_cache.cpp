#include "engine/tensor_cache.h"

namespace opscope {
namespace {

int64_t costOf(const StoredResult& result) {
  constexpr int64_t bookkeeping = 400;  // A loop leaves very many scalars.
  return static_cast<int64_t>(result.buffer.byteSize()) + bookkeeping;
}

}  // namespace

void TensorCache::Entries::erase(std::list<Entry>::iterator entry) {
  bytes -= costOf(entry->value);
  index.erase(entry->key);
  latestFirst.erase(entry);
}

std::optional<StoredResult> TensorCache::find(Shelf shelf, const Fingerprint& key) {
  const std::scoped_lock lock(mutex_);
  Entries& entries = shelves_[static_cast<size_t>(shelf)];
  const auto found = entries.index.find(key);
  if (found == entries.index.end()) return std::nullopt;
  entries.latestFirst.splice(entries.latestFirst.begin(), entries.latestFirst, found->second);
  return found->second->value;
}

void TensorCache::insert(Shelf shelf, const Fingerprint& key, StoredResult value,
                         std::weak_ptr<const void> owner, int64_t mostBytes) {
  const std::scoped_lock lock(mutex_);
  if (costOf(value) > std::min(mostBytes, budget_)) return;
  Entries& entries = shelves_[static_cast<size_t>(shelf)];
  if (const auto found = entries.index.find(key); found != entries.index.end()) entries.erase(found->second);
  entries.bytes += costOf(value);
  entries.latestFirst.push_front({key, std::move(value), std::move(owner)});
  entries.index[key] = entries.latestFirst.begin();
  while (entries.bytes > mostBytes) entries.erase(std::prev(entries.latestFirst.end()));
  fitBudget();
}

void TensorCache::dropOrphans() {
  const std::scoped_lock lock(mutex_);
  for (Entries& entries : shelves_) {
    for (auto next = entries.latestFirst.begin(); next != entries.latestFirst.end();) {
      if (const auto entry = next++; entry->owner.expired()) entries.erase(entry);
    }
  }
}

void TensorCache::setBudget(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  budget_ = bytes;
  fitBudget();
}

int64_t TensorCache::bytes() const {
  const std::scoped_lock lock(mutex_);
  return shelves_[0].bytes + shelves_[1].bytes;
}

void TensorCache::fitBudget() {
  while (shelves_[0].bytes + shelves_[1].bytes > budget_) {
    Entries& larger = shelves_[shelves_[0].bytes >= shelves_[1].bytes ? 0 : 1];
    larger.erase(std::prev(larger.latestFirst.end()));
  }
}

}  // namespace opscope
