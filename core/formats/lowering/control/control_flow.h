#pragma once

#include <functional>
#include <optional>

#include "formats/lowering/node_view.h"

// Branches and loops for every format. When running, the condition is evaluated and only the path taken
// is lowered, once for each iteration; but see rolled_loop.h. When only shapes are wanted, both branches or one iteration are
// lowered, and the dimensions that agree are kept.
namespace opscope {

// An object that shape inference can carry through a branch or a loop. Others become unknown there.
class JoinableObject : public Object {
 public:
  // What holds for this object and for `other`; null if that is just this object.
  virtual std::shared_ptr<const Object> join(const Object& other) const = 0;
};

// What holds for a value that may be either. For shape inference only. Gives `a` itself if that says it all.
Value joinValues(Builder& b, Value a, Value other);

// The truth of a tensor with one element; nothing if only a run could tell.
std::optional<bool> truthOf(Builder& b, Value condition);

// Calls branches[choice] on raw arguments. With no choice, joins the results of all.
Values lowerBranches(Builder& b, const NodeView& node, std::optional<size_t> choice,
                     const std::vector<GraphId>& branches, const Values& arguments);

[[noreturn]] void refuseEndlessLoop();

// while (proceed(state)) state = step(state), up to limits::loopIterations. Without running, `step` sees
// only states that hold for every iteration.
Values lowerLoop(Builder& b, Values state, const std::function<std::optional<bool>(const Values&)>& proceed,
                 const std::function<Values(const Values&)>& step);

}  // namespace opscope
