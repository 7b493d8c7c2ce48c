#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

struct JsonValue {
  const std::vector<std::string>& keys;  // Of the objects that it is in, from the outermost.
  bool isObject = false;                 // Its members follow.
  const std::string* text = nullptr;
  std::optional<int64_t> count;  // For a whole number that is not negative.
};

// Calls `visit` for each value but arrays, whose items have the array's keys. No document is built: that of a
// large header would take many times its memory. Throws for wrong or deeply nested JSON.
void walkJson(std::string_view json, const std::function<void(const JsonValue&)>& visit);

}  // namespace opscope
