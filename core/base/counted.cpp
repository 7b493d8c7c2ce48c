#include "base/counted.h"

namespace opscope {

std::string counted(int64_t count, std::string_view noun) {
  std::string text = std::to_string(count);
  for (auto place = std::ssize(text) - 3; place > 0; place -= 3) text.insert(place, ",");
  if (!noun.empty()) text.append(" ").append(noun).append(count == 1 ? "" : "s");
  return text;
}

}  // namespace opscope
