#pragma once

#include <functional>
#include <optional>

#include "engine/loop_tracer.h"
#include "formats/lowering/node_view.h"

// A graph's loop as one primitive.
namespace opscope {

// for (at most `most` times, while condition(state)) state = step(state)
struct GraphLoop {
  Values state;
  // Gives one number, which is true unless it is 0. Null for a loop that only counts.
  std::function<Value(const Values& state)> condition;
  // Gives the next state, followed by whatever is to be stacked. It must change nothing of its own.
  std::function<Values(const Values& state)> step;
  int64_t most = INT64_MAX;
};

// Gives the last state and the stacks, or nothing if the loop must be unrolled with `lowerLoop`: without
// running, for a single iteration, or where a shape, a branch or a variable changes from one to the next.
std::optional<Values> rollLoop(Builder& b, const NodeView& node, const GraphLoop& loop);

// In the body of a rolled loop, a tensor list from its state. It can take one Deposit, and not be read.
struct ListInLoop : Object {
  std::string kind() const override { return "a tensor list that a loop fills"; }
};

// The next value of a part of the state that each iteration only writes one element to. The loop stacks the
// elements instead of carrying the whole.
struct Deposit : Object {
  // Gives what `first` has become, from the places and elements of all iterations, each stacked, and the last
  // element. Throws NotRollable or Error if the places are not what it can handle.
  using Apply = std::function<Value(Value first, const Ints& places, Value elements, Value last)>;

  Deposit(Value target, Value place, Value element, Apply apply)
      : target(target), place(place), element(element), apply(std::move(apply)) {}
  std::string kind() const override { return "a value that a loop fills"; }

  Value target;
  Value place;  // Integers, or false.
  Value element;
  Apply apply;
};

}  // namespace opscope
