#pragma once

#include <algorithm>

#include "formats/lowering/node_view.h"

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
  // How many of each list a rule has come to.
  mutable size_t integersRead = 0;
  mutable size_t numbersRead = 0;
  mutable size_t flagsRead = 0;

  // Without a fallback, these throw if the list is shorter.
  int64_t integer(size_t index) const;
  int64_t integer(size_t index, int64_t fallback) const {
    integersRead = std::max(integersRead, index + 1);
    return index < integers.size() ? integer(index) : fallback;
  }
  double number(size_t index) const;
  double number(size_t index, double fallback) const {
    return index < numbers.size() ? number(index) : fallback;
  }
  bool flag(size_t index, bool fallback = false) const;
  Ints integersFrom(size_t first, size_t count) const;
  Ints allIntegers() const { return integersFrom(0, integers.size()); }

  // ND4J often writes as arguments what inputs or the outputs' types say too.
  void ignoreIntegers() const { integersRead = integers.size(); }
  void ignoreNumbers() const { numbersRead = numbers.size(); }
  void ignoreFlags() const { flagsRead = flags.size(); }
};

// The node must have its schema, if there is one.
void storeArguments(Node& node, const Arguments& arguments);
Arguments argumentsOf(const Node& node);
// Tells the node which of its attributes hold the arguments that have been read.
void passOnReads(const Arguments& arguments, const NodeView& node);

DType dtypeOfCode(int64_t code);

}  // namespace opscope::samediff
