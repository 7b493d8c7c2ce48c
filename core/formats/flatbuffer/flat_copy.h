#pragma once

#include <string_view>

#include "formats/flatbuffer/flat_spec.h"
#include "formats/flatbuffer/flat_table.h"

namespace opscope {

// A copy of a table, bit for bit. `layout` has a character for each field id:
//
//   .         a number of any width         s, S   a string, a vector of strings
//   1 2 4 8   a vector of such widths       -      left out, for the caller to write
//   ?         not known, like all fields past the end of `layout`
//
// A field that is not known is copied if it can only be a number. If it may point to more data, this throws.
FlatSpec copyTable(const FlatTable& table, std::string_view layout);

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
