#pragma once

#include <cstdint>
#include <string_view>

namespace opscope {

// A way to store real numbers in blocks of bytes, each of which holds its own scales and decodes alone.
// Weights point to their codec, so it must last as long as the program.
struct BlockCodec {
  std::string_view name;  // "Q4_K"
  int64_t elements;       // In one block.
  int64_t bytes;
  int bits;  // Of an element's code, which decides how coarse it is.
  // Decodes `count` consecutive blocks. Null for a type that is known only by its sizes.
  void (*decode)(const uint8_t* blocks, int64_t count, float* values) = nullptr;
};

}  // namespace opscope
