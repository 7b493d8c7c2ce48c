#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "engine/primitive_traits.h"

namespace opscope {

using Slot = int32_t;        // Index into Program::slots: one result of one instruction.
using StepNumber = int32_t;  // The model node that an instruction came from, as the runner numbers them.

struct Instruction {
  Primitive primitive;
  std::vector<Slot> operands;
  std::vector<Slot> results;
  StepNumber origin = -1;
};

struct SlotInfo {
  TensorType type;
  int32_t instruction = -1;
};

// What runs: a straight list of primitives in which operands come before their users. Control flow is
// decided while it is built, and it only ever grows. In a program that is built for running, every type
// is concrete, except for a data-dependent result until it has been evaluated for the first time.
struct Program {
  std::deque<Instruction> instructions;
  std::deque<SlotInfo> slots;
  // Puts the node's name on a kernel's Error.
  std::function<Error(StepNumber, const Error&)> blame;

  const TensorType& type(Slot slot) const { return slots[slot].type; }
  const Instruction& producer(Slot slot) const { return instructions[slots[slot].instruction]; }
};

// Multiplications and additions, with each dimension that is not an integer taken as 1.
double countFlops(const Program& program, const Instruction& instruction);

}  // namespace opscope
