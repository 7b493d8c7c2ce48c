#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opscope {

std::string counted(int64_t count, std::string_view noun);  // "1 node", "11,040 nodes"

}  // namespace opscope
