#pragma once

#include <functional>
#include <optional>

#include "tensor/dim.h"

// The conditions on the inputs' sizes under which the program was exported. The file holds them as Python,
// such as "L['x'].size()[1] <= 512". They are parsed, never executed.
namespace opscope::pt2 {

// The size of an input along an axis, by the name that the graph gives that input.
using InputSizes = std::function<Dim(const std::string& input, int64_t axis)>;

struct GuardValue {
  std::optional<bool> holds;  // Nothing where the sizes do not tell, or the text is not understood.
  Dim mustBeZero;             // For an equation, the difference of its sides.
};

GuardValue evaluateGuard(std::string_view guard, const InputSizes& sizes);

// With "x.shape[1]" for "L['x'].size()[1]".
std::string readableGuard(std::string guard);

}  // namespace opscope::pt2
