#pragma once

#include "engine/primitives.h"

namespace opscope::cpu {

// One elementwise primitive over a block of elements. The result may be one of the operands.
struct ElementLoop {
  using Function = void (*)(const ElementLoop& loop, const void* const* operands, void* result,
                            int64_t count);

  Function function = nullptr;
  // For the functions that serve several kinds or types.
  UnaryKind unary{};
  BinaryKind binary{};
  DType from{};
  DType to{};
};

// For operands of a compute type; a Select takes any type.
ElementLoop elementLoop(const Primitive& primitive, DType operands);
ElementLoop castLoop(DType from, DType to);

}  // namespace opscope::cpu
