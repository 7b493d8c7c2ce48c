#include "tensor/dim.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/text.h"

namespace opscope {
namespace {

using Names = std::vector<std::string>;

// Squaring a dimension again and again must not grow its list of names without end.
constexpr size_t mostNames = 16;

// Interning keeps a Dim two plain words, cheap to copy and compare.
class NameTable {
 public:
  static NameTable& instance() {
    static NameTable table;
    return table;
  }

  int32_t intern(const Names& names) {
    const std::lock_guard lock(mutex_);
    const auto [entry, added] = indices_.try_emplace(names, static_cast<int32_t>(lists_.size()));
    if (added) lists_.push_back(names);
    return entry->second;
  }

  const Names& at(int32_t index) {
    const std::lock_guard lock(mutex_);
    return lists_[index];
  }

 private:
  NameTable() { intern({}); }

  std::mutex mutex_;
  std::deque<Names> lists_;
  std::map<Names, int32_t> indices_;
};

[[noreturn]] void overflow() { overLimit("a size does not fit in 64 bits"); }

}  // namespace

Dim Dim::named(std::string_view name) { return {1, NameTable::instance().intern({std::string(name)})}; }

int64_t Dim::value() const {
  if (!isInteger()) throw NotKnown();
  return factor_;
}

Names Dim::names() const { return isUnknown() || isInteger() ? Names() : NameTable::instance().at(names_); }

std::string Dim::toString() const {
  if (isUnknown()) return "?";
  if (isInteger()) return std::to_string(factor_);
  return (factor_ == 1 ? "" : std::to_string(factor_) + "*") + printable(joined(names(), "*"), 60);
}

Dim operator+(Dim a, Dim b) {
  if (a.is(0)) return b;
  if (b.is(0)) return a;
  if (a.isUnknown() || a.names_ != b.names_) return {};
  int64_t sum = 0;
  if (__builtin_add_overflow(a.factor_, b.factor_, &sum)) overflow();
  return {sum, a.names_};
}

Dim operator-(Dim a, Dim b) { return a + b * -1; }

Dim operator*(Dim a, Dim b) {
  if (a.is(0) || b.is(0)) return 0;
  if (a.isUnknown() || b.isUnknown()) return {};
  int64_t factor = 0;
  if (__builtin_mul_overflow(a.factor_, b.factor_, &factor)) overflow();
  if (a.isInteger() || b.isInteger()) return {factor, a.isInteger() ? b.names_ : a.names_};
  Names names = a.names();
  for (const std::string& name : b.names()) names.push_back(name);
  if (names.size() > mostNames) return {};
  std::sort(names.begin(), names.end());
  return {factor, NameTable::instance().intern(names)};
}

Dim operator/(Dim a, Dim b) {
  if (b.is(0)) malformed("a size is divided by zero");
  if (a.isUnknown() || b.isUnknown()) return {};
  if (b.is(-1)) return a * -1;
  if (a.factor_ == INT64_MIN && b.factor_ == -1) overflow();
  const int64_t quotient = a.factor_ / b.factor_;
  const bool exact = a.factor_ % b.factor_ == 0;
  if (a.isInteger() && b.isInteger())
    return quotient - (!exact && (a.factor_ < 0) != (b.factor_ < 0) ? 1 : 0);
  if (!exact) return {};
  Names names = a.names();
  for (const std::string& name : b.names()) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) return {};
    names.erase(found);
  }
  return {quotient, NameTable::instance().intern(names)};
}

Dim ceilDiv(Dim a, Dim b) { return a * -1 / b * -1; }

Dims toDims(const Ints& sizes) { return {sizes.begin(), sizes.end()}; }

Ints toInts(const Dims& dims) {
  Ints sizes;
  sizes.reserve(dims.size());
  for (const Dim dim : dims) sizes.push_back(dim.value());
  return sizes;
}

Dim product(const Dims& dims) { return product(dims, 0, static_cast<int64_t>(dims.size())); }

Dim product(const Dims& dims, int64_t first, int64_t last) {
  if (first < 0 || last > static_cast<int64_t>(dims.size())) {
    malformed("axes {} to {} are not within the shape {}", first, last, toString(dims));
  }
  Dim result = 1;
  for (int64_t i = first; i < last; ++i) result = result * dims[i];
  return result;
}

int64_t product(const Ints& sizes) {
  int64_t result = 1;
  for (const int64_t size : sizes) {
    if (size < 0) malformed("the shape {} has a negative size", toString(sizes));
    if (__builtin_mul_overflow(result, size, &result)) overflow();
  }
  return result;
}

std::string toString(const Dims& dims) {
  Names parts;
  for (const Dim dim : dims) parts.push_back(dim.toString());
  return "[" + joined(parts, ", ") + "]";
}

std::string toString(const Ints& sizes) { return toString(toDims(sizes)); }

}  // namespace opscope
