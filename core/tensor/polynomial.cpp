#include "tensor/polynomial.h"

#include <algorithm>
#include <mutex>

#include "base/error.h"

namespace opscope {
namespace {

// Squaring or adding again and again must not grow a dimension without end.
constexpr size_t mostTerms = 16;
constexpr size_t mostNamesInTerm = 16;

// Interning keeps a Dim two plain words, cheap to copy and compare. Number 0 is the empty item.
template <class Item>
class Interned {
 public:
  static Interned& table() {
    static Interned instance;
    return instance;
  }

  int32_t numberOf(Item item) {
    const std::lock_guard lock(mutex_);
    const auto [entry, added] = numbers_.try_emplace(std::move(item), static_cast<int32_t>(items_.size()));
    if (added) items_.push_back(&entry->first);
    return entry->second;
  }

  const Item& at(int32_t number) {
    const std::lock_guard lock(mutex_);
    return *items_[number];
  }

 private:
  Interned() { numberOf({}); }

  std::mutex mutex_;
  std::map<Item, int32_t> numbers_;
  std::vector<const Item*> items_;
};

using NamedTerms = std::vector<std::pair<Polynomial::Product, int64_t>>;

[[noreturn]] void sizeOverflow() { overLimit("a size does not fit in 64 bits"); }

}  // namespace

int64_t addSizes(int64_t a, int64_t b) {
  if (__builtin_add_overflow(a, b, &a)) sizeOverflow();
  return a;
}

int64_t multiplySizes(int64_t a, int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) sizeOverflow();
  return a;
}

Polynomial::Polynomial(Dim dim) {
  const NamedTerms& named = Interned<NamedTerms>::table().at(dim.terms_);
  terms_.insert(named.begin(), named.end());
  if (dim.constant_ != 0) terms_[{}] = dim.constant_;
}

int32_t Polynomial::numberOf(std::string_view name) {
  return Interned<std::string>::table().numberOf(std::string(name));
}

const std::string& Polynomial::nameOf(int32_t number) { return Interned<std::string>::table().at(number); }

bool Polynomial::isTooLarge() const {
  return terms_.size() > mostTerms || (!terms_.empty() && terms_.begin()->first.size() > mostNamesInTerm);
}

Dim Polynomial::toDim() const {
  if (isTooLarge()) return {};
  NamedTerms named(terms_.begin(), terms_.end());
  int64_t constant = 0;
  if (!named.empty() && named.back().first.empty()) {
    constant = named.back().second;
    named.pop_back();
  }
  return {constant, Interned<NamedTerms>::table().numberOf(std::move(named))};
}

void Polynomial::add(int64_t factor, const Product& product, const Polynomial& other) {
  for (const auto& [names, own] : other.terms_) {
    Product merged(product.size() + names.size());
    std::merge(product.begin(), product.end(), names.begin(), names.end(), merged.begin());
    const auto term = terms_.try_emplace(std::move(merged), 0).first;
    term->second = addSizes(term->second, multiplySizes(factor, own));
    if (term->second == 0) terms_.erase(term);
  }
}

std::optional<Polynomial> Polynomial::dividedExactlyBy(const Polynomial& divisor) const {
  const auto& [divisorNames, divisorFactor] = *divisor.terms_.begin();
  Polynomial quotient;
  Polynomial rest = *this;
  while (!rest.terms_.empty()) {
    const auto& [names, factor] = *rest.terms_.begin();
    const bool divides =
        std::includes(names.begin(), names.end(), divisorNames.begin(), divisorNames.end()) &&
        factor != INT64_MIN && factor % divisorFactor == 0;
    if (!divides || quotient.isTooLarge()) return std::nullopt;
    Product left;
    std::set_difference(names.begin(), names.end(), divisorNames.begin(), divisorNames.end(),
                        std::back_inserter(left));
    const int64_t times = factor / divisorFactor;
    quotient.terms_[left] = times;
    rest.add(-times, left, divisor);
  }
  return quotient;
}

}  // namespace opscope
