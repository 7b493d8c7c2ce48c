#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace opscope {

enum class ErrorKind {
  Malformed,    // A file is wrong.
  Usage,        // The request is wrong: an option, a name, a path to write.
  Unsupported,  // It may be right, but opscope cannot do it.
  Limit,        // It is past a limit in base/limits.h, or past the machine's memory.
  System,       // The operating system or a device refused.
  Internal,     // opscope's own fault, or one of the model that it did not foresee.
};

// Bad input throws this; asserts are for our own bugs. Each layer adds what it knows, and the command
// line and the window catch at the top.
struct Error : std::runtime_error {
  Error(ErrorKind kind, const std::string& text) : std::runtime_error(text), kind(kind) {}

  // Whether it ends the whole job. Any other is about one node or file, and the rest can go on.
  bool isOfTheMachine() const { return kind == ErrorKind::Limit || kind == ErrorKind::System; }

  ErrorKind kind;
  std::string node;  // The qualified name of the node that it is about, if any.
};

[[noreturn]] void throwFormatted(ErrorKind kind, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void malformed(fmt::format_string<const Args&...> format, const Args&... args) {
  throwFormatted(ErrorKind::Malformed, format, fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void wrongUsage(fmt::format_string<const Args&...> format, const Args&... args) {
  throwFormatted(ErrorKind::Usage, format, fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void unsupported(fmt::format_string<const Args&...> format, const Args&... args) {
  throwFormatted(ErrorKind::Unsupported, format, fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void overLimit(fmt::format_string<const Args&...> format, const Args&... args) {
  throwFormatted(ErrorKind::Limit, format, fmt::make_format_args(args...));
}

// Throws "WHAT: " followed by the text of the current errno.
[[noreturn]] void systemError(std::string_view what);

Error inContext(std::string_view where, const Error& error);

// Reads as: "net.onnx: node 'fc1' (Gemm): inner sizes differ, 512 and 256".
template <class Work>
decltype(auto) withContext(std::string_view where, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw inContext(where, error);
  }
}

}  // namespace opscope
