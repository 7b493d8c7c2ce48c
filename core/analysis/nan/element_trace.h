#pragma once

#include <vector>

#include "engine/program.h"

namespace opscope {

struct Element {
  Slot slot = -1;
  int64_t index = 0;  // Flat.
  double value = 0;
};

// NaN, then +Inf, then -Inf, then the larger magnitude. -Inf comes last of the three since masks are made of
// it.
bool isMoreSuspect(double a, double b);

// The elements of its instruction's operands that an element was computed from. Where that is a whole row or
// window of an operand, the most suspect stands for it.
std::vector<Element> contributorsTo(const Element& element, const Program& program,
                                    std::vector<Tensor> operands);

// The same in more detail. A term is two factors of a sum of products, or else one element.
struct Terms {
  std::vector<std::vector<Element>> largest;  // Those that are not finite first.
  int64_t count = 0;                          // Of a sum or window, all of them; else 0.
  bool isRough = false;  // Then each is only the most suspect of a region that holds the true ones.
};
Terms termsOf(const Element& element, const Program& program, std::vector<Tensor> operands, size_t most);

}  // namespace opscope
