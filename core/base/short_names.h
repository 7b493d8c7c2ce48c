#pragma once

#include <span>
#include <string>
#include <vector>

namespace opscope {

// Printable, and of about `most` characters at most. A longer name first loses the parts that most of the
// others have too, so that what tells it apart stays.
std::vector<std::string> shortNames(std::span<const std::string> names, size_t most);

}  // namespace opscope
