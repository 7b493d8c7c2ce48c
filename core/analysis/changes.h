#pragma once

#include "runner/session.h"

// What follows from feeding or altering a tensor: the same model, run with and without that.
namespace opscope {

struct Change {
  TensorRef tensor;
  double share = 0;  // Of its signal before, as a root mean square.
};

// For each tensor that `after` has lowered, that follows from one of `altered`, and that `before` can compute
// in the same shape.
std::vector<Change> changesBetween(Session& before, Session& after, const std::vector<TensorRef>& altered,
                                   const Task& task);

}  // namespace opscope
