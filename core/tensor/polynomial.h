#pragma once

#include <map>
#include <optional>

#include "tensor/dim.h"

namespace opscope {

// A Dim taken apart for arithmetic.
class Polynomial {
 public:
  using Product = std::vector<int32_t>;  // The numbers of its names, ascending.

  // More names first. Multiplying keeps this order, which long division needs.
  struct HigherFirst {
    bool operator()(const Product& a, const Product& b) const {
      return a.size() != b.size() ? a.size() > b.size() : a < b;
    }
  };

  Polynomial() = default;
  explicit Polynomial(Dim dim);  // Which must not be unknown.

  static int32_t numberOf(std::string_view name);
  static const std::string& nameOf(int32_t number);

  const std::map<Product, int64_t, HigherFirst>& terms() const { return terms_; }
  Dim toDim() const;  // Unknown if it is too large.

  // Adds factor * product * other.
  void add(int64_t factor, const Product& product, const Polynomial& other);
  std::optional<Polynomial> dividedExactlyBy(const Polynomial& divisor) const;

 private:
  bool isTooLarge() const;

  std::map<Product, int64_t, HigherFirst> terms_;  // No factor is 0.
};

// These throw if the result does not fit in 64 bits.
int64_t addSizes(int64_t a, int64_t b);
int64_t multiplySizes(int64_t a, int64_t b);

}  // namespace opscope
