#pragma once

#include <cstdint>
#include <string_view>

namespace opscope::diagram {

// What an op does, in any format, as far as naming a group needs to know.
enum class OpKind : uint8_t {
  Idle,  // Gives its input back, or only checks it.
  Cast,
  Move,     // Rearranges or picks elements.
  Measure,  // Gives a tensor's shape.
  Fill,     // Makes a tensor from sizes.
  Logic,    // Compares or counts.
  Select,
  Add,
  Subtract,
  Multiply,
  Divide,
  Power,
  Root,
  Mean,
  Erf,
  Tanh,
  Softmax,
  Product,    // Of matrices.
  Attention,  // Takes the queries, keys and values, then a mask.
  Other,
};

OpKind kindOfOp(std::string_view op);

// What shapes and masks are computed with.
constexpr bool isSimple(OpKind kind) { return kind <= OpKind::Root; }

}  // namespace opscope::diagram
