#include "tensor/dim.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.h"
#include "tensor/polynomial.h"

namespace opscope {
namespace {

template <class Values>
Dim replaceNames(Dim dim, const Values& values) {
  if (dim.isUnknown() || dim.isInteger() || values.empty()) return dim;
  Dim sum = 0;
  for (const Dim::Term& term : dim.terms()) {
    Dim part = term.factor;
    for (const std::string& name : term.names) {
      const auto value = values.find(name);
      part = part * (value == values.end() ? Dim::named(name) : Dim(value->second));
    }
    sum = sum + part;
  }
  return sum;
}

}  // namespace

Dim Dim::named(std::string_view name) {
  Polynomial result;
  result.add(1, {Polynomial::numberOf(name)}, Polynomial(1));
  return result.toDim();
}

int64_t Dim::value() const {
  if (!isInteger()) throw NotKnown();
  return constant_;
}

std::vector<Dim::Term> Dim::terms() const {
  std::vector<Term> result;
  if (isUnknown()) return result;
  const Polynomial parts(*this);
  for (const auto& [numbers, factor] : parts.terms()) {
    Term& term = result.emplace_back(Term{factor, {}});
    for (const int32_t number : numbers) term.names.push_back(Polynomial::nameOf(number));
    std::sort(term.names.begin(), term.names.end());
  }
  const auto place = [](const Term& term) {
    return std::tuple(term.factor < 0, -std::ssize(term.names), term.names);
  };
  std::sort(result.begin(), result.end(), [&](const Term& a, const Term& b) { return place(a) < place(b); });
  return result;
}

std::vector<std::string> Dim::names() const {
  if (isInteger()) return {};
  std::set<std::string> all;
  for (const Term& term : terms()) all.insert(term.names.begin(), term.names.end());
  return {all.begin(), all.end()};
}

std::string Dim::name() const {
  if (isInteger() || constant_ != 0) return "";
  const std::vector<Term> all = terms();
  return all.size() == 1 && all[0].factor == 1 && all[0].names.size() == 1 ? all[0].names[0] : "";
}

Dim Dim::with(const DimSizes& sizes) const { return replaceNames(*this, sizes); }
Dim Dim::with(const std::map<std::string, Dim>& values) const { return replaceNames(*this, values); }

int64_t Dim::nominal() const {
  if (isInteger()) return constant_;
  if (isUnknown()) return 1;
  const Polynomial parts(*this);
  int64_t sum = 0;
  for (const auto& [numbers, factor] : parts.terms()) {
    if (__builtin_add_overflow(sum, factor, &sum)) return 1;
  }
  return std::max<int64_t>(sum, 1);
}

bool Dim::atLeast(int64_t bound, int leastName) const {
  if (isUnknown() || isInteger()) return isInteger() && constant_ >= bound;
  const Polynomial parts(*this);
  int64_t least = constant_;
  for (const auto& [numbers, factor] : parts.terms()) {
    if (numbers.empty()) continue;
    if (factor < 0) return false;
    if (leastName > 0 && least < bound && __builtin_add_overflow(least, factor, &least)) least = INT64_MAX;
  }
  return least >= bound;
}

bool Dim::isNegative() const {
  if (isUnknown() || isInteger()) return isInteger() && constant_ < 0;
  const Polynomial parts(*this);
  int64_t most = constant_;
  for (const auto& [numbers, factor] : parts.terms()) {
    if (numbers.empty()) continue;
    if (factor > 0) return false;
    if (most >= 0) most += factor;
  }
  return most < 0;
}

Dim operator+(Dim a, Dim b) {
  if (a.isUnknown() || b.isUnknown()) return {};
  if (a.isInteger() || b.isInteger())
    return {addSizes(a.constant_, b.constant_), a.isInteger() ? b.terms_ : a.terms_};
  Polynomial sum(a);
  sum.add(1, {}, Polynomial(b));
  return sum.toDim();
}

Dim operator-(Dim a, Dim b) { return a + b * -1; }

Dim operator*(Dim a, Dim b) {
  if (a.isInteger() && b.isInteger()) return multiplySizes(a.constant_, b.constant_);
  if (a.is(0) || b.is(0)) return 0;
  if (a.isUnknown() || b.isUnknown()) return {};
  if (a.is(1) || b.is(1)) return a.is(1) ? b : a;
  const Polynomial left(a);
  const Polynomial right(b);
  Polynomial result;
  for (const auto& [names, factor] : left.terms()) result.add(factor, names, right);
  return result.toDim();
}

Dim operator/(Dim a, Dim b) {
  if (b.is(0)) malformed("a size is divided by zero");
  if (a.isUnknown() || b.isUnknown()) return {};
  if (b.is(1) || b.is(-1)) return a * b;
  // By an integer, only the constant can be rounded.
  int64_t rounded = 0;
  if (b.isInteger()) {
    const bool roundsUp = a.constant_ % b.constant_ != 0 && (a.constant_ < 0) != (b.constant_ < 0);
    rounded = a.constant_ / b.constant_ - (roundsUp ? 1 : 0);
    if (a.isInteger()) return rounded;
    a.constant_ = 0;
  }
  const std::optional<Polynomial> quotient = Polynomial(a).dividedExactlyBy(Polynomial(b));
  return quotient ? quotient->toDim() + rounded : Dim::unknown();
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
    result = multiplySizes(result, size);
  }
  return result;
}

}  // namespace opscope
