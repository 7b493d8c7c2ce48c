#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opscope::wire {

struct EncodedText {
  std::string data;                   // Wire data.
  std::vector<std::string> warnings;  // The first few fields that the schema neither declares nor reserves.
};

// Re-encodes protobuf's text format, so that one reader serves text and binary files. `messageName` is a
// message of SCHEMA.proto, which CMake's opscope_text_schema compiles. A syntax error names its line and
// column.
EncodedText encodeText(std::string_view text, const std::string& schema, const std::string& messageName);

// The name of the first field, past a byte order mark and comments; empty if `text` does not start like
// a text message.
std::string_view firstFieldName(std::string_view text);

}  // namespace opscope::wire
