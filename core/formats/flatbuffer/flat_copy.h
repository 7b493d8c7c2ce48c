#pragma once

#include <vector>

#include "formats/flatbuffer/flat_spec.h"
#include "formats/flatbuffer/flat_table.h"

namespace opscope {

// The ids of a table's fields, by what they hold.
struct TableFields {
  std::vector<int> numbers;  // Of any width.
  std::vector<int> strings;
  std::vector<int> stringVectors;
  std::vector<int> vectors8;  // Of numbers with so many bits.
  std::vector<int> vectors16;
  std::vector<int> vectors32;
  std::vector<int> vectors64;
  std::vector<int> leftOut;  // The caller writes them, or drops them. This list wins over the others.
};

// A copy of a table, bit for bit. A field that is not listed is copied if it can only be a number. If it may
// point to more data, this throws.
FlatSpec copyTable(const FlatTable& table, const TableFields& fields);

template <class Copy>
std::vector<FlatSpec> copyEach(const std::vector<FlatTable>& tables, const Copy& copy) {
  std::vector<FlatSpec> copies;
  copies.reserve(tables.size());
  for (const FlatTable& table : tables) copies.push_back(copy(table));
  return copies;
}

// Gives new, consecutive indices to those of a file's list, as they are first asked for.
class Renumbering {
 public:
  explicit Renumbering(size_t count) : indices_(count, -1) {}

  int32_t operator()(int64_t old);  // Throws if it is not in the list.
  const std::vector<int32_t>& olds() const { return olds_; }

 private:
  std::vector<int32_t> indices_;
  std::vector<int32_t> olds_;
};

}  // namespace opscope
