#pragma once

#include "engine/fingerprint.h"

namespace opscope {

enum class LoopResultKind : uint8_t {
  Last,     // The slot's value in the last iteration.
  Stacked,  // Its values along a new first axis, in the order of the sequences' rows.
  // Int64: the loop ends after the first iteration in which this Bool is false, and gives how many there
  // were. Such a loop has no Last or Stacked results.
  Count,
  // Bool, and of no slot: there was no NaN or Inf in any operand, or in any value of any iteration. It is the
  // last result of every loop.
  AllFinite,
};

// What a prim::Loop does in one iteration.
struct LoopBody {
  struct Result {
    LoopResultKind kind;
    Slot slot = -1;
  };

  // Its first slots stand for the loop's operands: the states, one row of each sequence, and then whatever is
  // the same in every iteration.
  Program program;
  Slot operands = 0;
  Slot sequences = 0;
  std::vector<Slot> next;  // For each state, its value in the next iteration.
  std::vector<Result> results;

  Fingerprint print;
  double primitives = 0;  // With those of the loops inside it, in all their iterations.

  Slot states() const { return static_cast<Slot>(next.size()); }
  Slot firstInvariant() const { return states() + sequences; }
};

}  // namespace opscope
