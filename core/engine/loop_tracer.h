#pragma once

#include <map>

#include "engine/builder.h"

namespace opscope {

// The iterations of a loop cannot share one body, so it must be unrolled. Not an Error, so that it passes the
// rules in the body.
struct NotRollable {};

// Whether a value stands for another one in each iteration. Reading such a value throws NotRollable.
bool variesInLoop(Value x);

// Makes a prim::Loop of what the Builder is told once, on values that stand for those of any iteration. What
// does not depend on these stays outside the loop. Every method may throw NotRollable.
class LoopTracer {
 public:
  struct Results {
    Values last;     // In the last iteration.
    Values stacked;  // Along a new first axis.
  };

  explicit LoopTracer(Builder& b);

  Value carry(Value first);
  void setNext(Value carried, Value next);
  Value rowOf(Value sequence);

  // Adds a loop that gives these values. Only the results that are read are ever computed. With `reverse`,
  // the rows of sequences and of stacks go from the last to the first.
  Results finish(int64_t count, const Results& wanted, bool reverse = false);
  // Runs just what the Bool depends on, until after an iteration in which it is false, but at most `most`
  // times. Gives the number of iterations.
  int64_t countWhile(Value condition, int64_t most);

 private:
  class Extraction;

  // Behind a value that `carry` or `rowOf` gave.
  struct StandIn {
    Value operand;
    bool isRow = false;
    Value next;
  };

  Value addStandIn(Value operand, TensorType type, bool isRow);

  Builder& b_;
  std::map<int32_t, StandIn> standIns_;  // By slot.
};

}  // namespace opscope
