#pragma once

#include "engine/program.h"

namespace opscope {

// By slot: the instructions that read it, each once and in order.
using Readers = std::vector<std::vector<int32_t>>;

inline Readers readersIn(const Program& program) {
  Readers readers(program.slots.size());
  for (int32_t index = 0; index < std::ssize(program.instructions); ++index) {
    for (const Slot operand : program.instructions[index].operands) {
      if (readers[operand].empty() || readers[operand].back() != index) readers[operand].push_back(index);
    }
  }
  return readers;
}

// Whether the result holds elements of that operand, moved or in another type.
inline bool passesOn(const Instruction& instruction, Slot operand) {
  const Family family = familyOf(instruction.primitive);
  return family == Family::View || family == Family::Copy || holds<prim::Cast>(instruction.primitive) ||
         (family == Family::Pick && instruction.operands[1] != operand);
}

}  // namespace opscope
