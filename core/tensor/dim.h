#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

// Thrown where something is needed that only a run could tell. It is no fault: shape inference catches
// it and leaves the node's outputs unknown. In a run every size is an integer, so it is never thrown.
struct NotKnown : std::exception {
  const char* what() const noexcept override { return "a size or value is not known without running"; }
};

// An integer times a product of names (16*batch), or unknown. Arithmetic whose result has no such form
// gives unknown, so a dimension is never a guess.
class Dim {
 public:
  constexpr Dim() = default;
  constexpr Dim(int64_t size) : factor_(size), names_(noNames) {}

  static constexpr Dim unknown() { return {}; }
  static Dim named(std::string_view name);

  bool isUnknown() const { return names_ == unknownNames; }
  bool isInteger() const { return names_ == noNames; }
  int64_t value() const;  // Throws NotKnown unless it is an integer.
  int64_t factor() const { return factor_; }
  std::vector<std::string> names() const;
  std::string toString() const;

  // Whether it is certainly that integer. False for names and unknown.
  bool is(int64_t size) const { return isInteger() && factor_ == size; }
  // Whether both are certainly the same size. Two unknowns are not.
  bool sameAs(Dim other) const { return !isUnknown() && *this == other; }
  // Whether both are certainly different sizes.
  bool differsFrom(Dim other) const { return isInteger() && other.isInteger() && factor_ != other.factor_; }
  // Whether both are written alike. Two unknowns are.
  bool operator==(const Dim&) const = default;

  friend Dim operator+(Dim a, Dim b);
  friend Dim operator-(Dim a, Dim b);
  friend Dim operator*(Dim a, Dim b);
  friend Dim operator/(Dim a, Dim b);  // Rounds down.

 private:
  static constexpr int32_t unknownNames = -1;
  static constexpr int32_t noNames = 0;

  Dim(int64_t factor, int32_t names) : factor_(factor), names_(factor == 0 ? noNames : names) {}

  int64_t factor_ = 0;
  int32_t names_ = unknownNames;  // Index of an interned, sorted list of names.
};

Dim ceilDiv(Dim a, Dim b);

using Dims = std::vector<Dim>;
using Ints = std::vector<int64_t>;

Dims toDims(const Ints& sizes);
Ints toInts(const Dims& dims);  // Throws NotKnown unless all are integers.
Dim product(const Dims& dims);
// The product of dims[first, last).
Dim product(const Dims& dims, int64_t first, int64_t last);
// Throws on a negative size or an overflow.
int64_t product(const Ints& sizes);

std::string toString(const Dims& dims);  // "[batch, 3]"
std::string toString(const Ints& sizes);

}  // namespace opscope
