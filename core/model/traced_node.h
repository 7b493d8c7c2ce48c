#pragma once

#include <string_view>
#include <vector>

// What an Origin's `tracedNode` tells.
namespace opscope {

// "relu_2"
inline std::string_view tracedName(std::string_view tracedNode) {
  return tracedNode.starts_with('%') ? tracedNode.substr(1, tracedNode.find(' ') - 1) : std::string_view();
}

// PyTorch names a node after its op and numbers it: "relu" for "relu_2".
inline std::string_view tracedKind(std::string_view name) {
  const size_t last = name.find_last_not_of("0123456789");
  return last != std::string_view::npos && last + 1 < name.size() && name[last] == '_' ? name.substr(0, last)
                                                                                       : name;
}

// The names of the nodes that it reads.
inline std::vector<std::string_view> tracedArguments(std::string_view tracedNode) {
  std::vector<std::string_view> names;
  for (size_t at = tracedNode.find('%', 1); at != std::string_view::npos;) {
    const size_t end = tracedNode.find_first_of(",)]} ", at);
    names.push_back(tracedNode.substr(at + 1, end - at - 1));
    at = tracedNode.find('%', end);
  }
  return names;
}

}  // namespace opscope
