#pragma once

#include "analysis/diff/judge.h"

namespace opscope {

// The nodes of one model in which a difference can have begun.
struct Suspects {
  std::optional<NodeRef> first;  // The one to name.
  std::vector<size_t> tensors;   // Their results, in order.
};

// From the tensor `end` of one side back to the pairs that can be trusted.
Suspects suspectsBefore(size_t end, const TensorSource& source, size_t Match::*side, const Pairing& pairing,
                        const Judgement& judgement);

// A converter gives one scale to all the tensors around a Pad or a Concat, so a step that is too large may be
// set further on. Gives the pair whose values need that range, if the culprit's own do not.
std::optional<size_t> findRangeSetter(size_t culprit, const Measurements& measurements,
                                      const TensorSource& b);

// An input is no node. Gives the first pair that most of its error goes into, if there is one.
std::optional<size_t> findMainReader(size_t input, const Measurements& measurements);

}  // namespace opscope
