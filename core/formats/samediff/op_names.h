#pragma once

#include <string>
#include <unordered_map>

#include "model/catalog.h"

namespace opscope::samediff {

// The number that stands for a custom op.
int64_t hashOfName(std::string_view name);

// Finds the catalogue's name of an op from its type and number.
class OpNames {
 public:
  OpNames(const Catalog& catalog, bool is2018);

  // `written` is the file's own name, which may be an alias or empty.
  std::string find(int type, int64_t number, const std::string& written) const;

 private:
  bool is2018_;
  std::unordered_map<int64_t, std::string_view> byHash_;
};

}  // namespace opscope::samediff
