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
  unsigned given = 0;  // A bit for each of the operands that may be left out.
};

// As castElement<int32_t>, in a form that vectorises.
inline int32_t truncatedWithoutBranches(float x) {
  const float bounded = x > -0x1p31F ? x : -0x1p31F;
  const auto whole = static_cast<int32_t>(bounded < 0x1p31F ? bounded : 0);
  const int32_t clamped = x >= 0x1p31F ? INT32_MAX : whole;
  return x == x ? clamped : 0;
}

// For operands of a compute type; a Select takes any type, and Add and Sub take Int16.
ElementLoop elementLoop(const Primitive& primitive, DType operands);
ElementLoop castLoop(DType from, DType to);

}  // namespace opscope::cpu
