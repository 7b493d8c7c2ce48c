#pragma once

#include "model/model.h"

// A node of SameDiff has a list of arguments of each kind. Users see them as attributes under the catalogue's
// labels. Rules read them by position, since labels can mislead.
namespace opscope::samediff {

// Attributes that do not come from those lists.
inline constexpr const char* scalarAttribute = "scalar operand";
inline constexpr const char* axesAttribute = "reduced axes";
inline constexpr int64_t allAxes = INT32_MAX;

// The Node::version of nodes in the old layout. Others have 0.
inline constexpr int32_t version2018 = 2018;

struct Arguments {
  Ints integers;
  std::vector<double> numbers;
  Ints flags;

  int64_t integer(size_t index) const;  // Throws if the list is shorter.
  int64_t integer(size_t index, int64_t fallback) const {
    return index < integers.size() ? integers[index] : fallback;
  }
  double number(size_t index) const;
  double number(size_t index, double fallback) const {
    return index < numbers.size() ? numbers[index] : fallback;
  }
  bool flag(size_t index, bool fallback = false) const {
    return index < flags.size() ? flags[index] != 0 : fallback;
  }
  Ints integersFrom(size_t first, size_t count) const;  // Throws if the list is shorter.
};

// The node must have its schema, if there is one.
void storeArguments(Node& node, const Arguments& arguments);
Arguments argumentsOf(const Node& node);

DType dtypeOfCode(int64_t code);

}  // namespace opscope::samediff
