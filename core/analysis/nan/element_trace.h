#pragma once

#include <vector>

#include "base/task.h"
#include "engine/executor.h"

namespace opscope {

struct Element {
  Slot slot = -1;
  int64_t index = 0;  // Flat.
  double value = 0;
};

// NaN, then +Inf, then -Inf, then the larger magnitude. -Inf comes last of the three since masks are made of
// it.
bool isMoreSuspect(double a, double b);

// The first of the most suspect elements. The tensor is not empty.
Element mostSuspectElement(Slot slot, const Tensor& tensor);

// The elements of its instruction's operands that an element was computed from. Where that is a whole row or
// window of an operand, the most suspect stands for it.
std::vector<Element> contributorsTo(const Element& element, const Program& program, Executor& executor,
                                    const Task& task);

}  // namespace opscope
