#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

// Thrown where something is needed that only a run could tell. It is no fault: shape inference catches
// it and leaves the node's outputs unknown. In a run every size is an integer, so it is never thrown.
struct NotKnown : std::exception {
  const char* what() const noexcept override { return "a size or value is not known without running"; }
};

// Sizes for named dimensions.
using DimSizes = std::map<std::string, int64_t>;

// A sum of integer multiples of products of names (16*batch, past + seq - 1), or unknown. Arithmetic whose
// result has no such form, or has more than 16 terms or 16 names in a term, gives unknown, so a dimension is
// never a guess.
class Dim {
 public:
  struct Term {
    int64_t factor = 0;
    std::vector<std::string> names;  // Sorted, and repeated for a power. None for the constant.
  };

  constexpr Dim() = default;
  constexpr Dim(int64_t size) : constant_(size), terms_(noTerms) {}

  static constexpr Dim unknown() { return {}; }
  static Dim named(std::string_view name);
  // Reads "2*s + 1". Text that is no such expression ("batch-size", "h//2") is one name.
  static Dim parse(std::string_view text);

  bool isUnknown() const { return terms_ == unknownTerms; }
  bool isInteger() const { return terms_ == noTerms; }
  int64_t value() const;                   // Throws NotKnown unless it is an integer.
  std::vector<Term> terms() const;         // In the order in which they are written; none for unknown.
  std::vector<std::string> names() const;  // Sorted, each once.
  std::string name() const;                // Empty unless it is just one name.
  std::string toString() const;

  // With those names replaced, all at once.
  Dim with(const DimSizes& sizes) const;
  Dim with(const std::map<std::string, Dim>& values) const;
  // With every name taken as 1, and then no less than 1. An integer stays as it is, and unknown is 1.
  int64_t nominal() const;

  // Whether it is certainly that integer. False for names and unknown.
  bool is(int64_t size) const { return isInteger() && constant_ == size; }
  // Whether it is certainly `bound` or more, given that no name is below `leastName`, which is 0 or 1.
  bool atLeast(int64_t bound, int leastName = 0) const;
  // Whether it is certainly below 0, given that no name is 0.
  bool isNegative() const;
  // Whether both are certainly the same size. Two unknowns are not.
  bool sameAs(Dim other) const { return !isUnknown() && *this == other; }
  // Whether both are integers, and differ.
  bool differsFrom(Dim other) const {
    return isInteger() && other.isInteger() && constant_ != other.constant_;
  }
  // Whether both are written alike. Two unknowns are.
  bool operator==(const Dim&) const = default;

  friend Dim operator+(Dim a, Dim b);
  friend Dim operator-(Dim a, Dim b);
  friend Dim operator*(Dim a, Dim b);
  friend Dim operator/(Dim a, Dim b);  // Rounds down.

 private:
  friend class Polynomial;

  static constexpr int32_t unknownTerms = -1;
  static constexpr int32_t noTerms = 0;

  Dim(int64_t constant, int32_t terms) : constant_(constant), terms_(terms) {}

  int64_t constant_ = 0;
  int32_t terms_ = unknownTerms;  // Index of the interned terms that have names.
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
