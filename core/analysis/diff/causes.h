#pragma once

#include "analysis/diff/blame.h"

// Says why two models differ, where their files or their values show it.
namespace opscope {

// A difference between two nodes that stand for each other.
struct FileCause {
  NodeRef a;
  NodeRef b;
  std::vector<std::string> texts;
};

// How B's constant differs from A's: "is transposed in B". Nothing if they agree within their rounding.
std::optional<std::string> compareConstants(const Tensor& a, const Tensor& b, Precision precision,
                                            const Grid& grid);

// The first that the suspects show: in the op, an attribute or a constant. `weights` is the precision of
// those.
std::optional<FileCause> findCauseInFiles(TensorSource& a, const Suspects& inA, TensorSource& b,
                                          const Suspects& inB, Precision weights, const Task& task);

// Whether the first suspects, being of one format, have an attribute or a constant that differs.
bool filesDiffer(TensorSource& a, const Suspects& inA, TensorSource& b, const Suspects& inB,
                 Precision weights, const Task& task);

// What the shape of the error says: a factor, an overflow, a mask, a step that is too large, a range that is
// too small.
std::vector<std::string> findCausesInValues(const Assessment& assessed, const TensorSource& a,
                                            const Suspects& inA, const TensorSource& b, const Suspects& inB);

}  // namespace opscope
