#include "base/error.h"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

namespace opscope {

void throwFormatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

void systemError(std::string_view what) {
  const std::string cause = std::generic_category().message(errno);
  throw Error(ErrorKind::System, std::string(what) + ": " + cause);
}

Error inContext(std::string_view where, const Error& error) {
  Error placed(error.kind, fmt::format("{}: {}", where, error.what()));
  placed.node = error.node;
  return placed;
}

}  // namespace opscope
