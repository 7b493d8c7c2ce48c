#pragma once

#include <functional>

#include "analysis/nan/element_trace.h"

// Follows NaN and Inf forward, element by element, also through the finite values that they become.
namespace opscope {

// Where several origins meet in one element, the later kind is blamed, and within a kind the earlier origin.
enum class OriginKind : uint8_t {
  Mask,       // -Inf on purpose.
  StoredInf,  // It may be an open bound.
  Fault,
};

// An element's origin and its kind in one number, such that a maximum picks the one to blame. 0 is none.
struct Mark {
  static float of(size_t origin, OriginKind kind);
  static size_t origin(float mark);
  static OriginKind kind(float mark);
};

struct Influence {
  Tensor marks;  // Float32, of the tensor's shape. Not valid() if no element has one.
  // The tensor with the largest finite number for each Inf. An Inf has no influence where these give the same
  // result, since then so does whatever it stands for. Not valid() if there is no Inf.
  Tensor standIns;
};

// What the caller knows of origins.
struct OriginBook {
  // Gives the mark for non-finite values that begin at this element. `fromMask`: a mask has turned into NaN.
  std::function<float(const Element& example, bool fromMask)> add;
  std::function<bool(size_t origin)> isFromMask;
  std::function<bool(size_t origin)> isInput;
  // The origin's values have become finite at this slot, and are wrong all the same.
  std::function<void(size_t origin, Slot slot)> noteHidden;
};

// The influence on `result`, which the slot's instruction computed from `operands`.
Influence influenceOn(Slot slot, const Tensor& result, const Program& program,
                      const std::vector<Tensor>& operands, const std::vector<Influence>& influences,
                      const OriginBook& book);

// The marks that reach each element of a result. Those of an operand that has none are not valid().
Tensor spreadMarks(const Primitive& primitive, const Ints& shape, const std::vector<Tensor>& operands,
                   std::vector<Tensor> marks);

}  // namespace opscope
