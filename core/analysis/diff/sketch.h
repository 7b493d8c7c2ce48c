#pragma once

#include "analysis/sources/tensor_source.h"

namespace opscope {

// A tensor's values at a few places, which are the same for all tensors of one size.
struct Sketch {
  Ints permutation;  // Of the tensor's axes, before the places were taken. Empty if none.
  std::vector<float> values;
  double spread = 0;  // The sum of squares around the mean.
  double energy = 0;
  bool isPlain = false;  // It has at most two values, as a mask does.

  double squaredErrorTo(const Sketch& other) const;
  // About 0 for equal tensors and 1.4 for unrelated ones.
  double distanceTo(const Sketch& other) const;
};

// By tensor, and for each by layout. A tensor that the source lacks has none.
using Sketches = std::vector<std::vector<Sketch>>;

Sketches sketchTensors(TensorSource& source, bool inEveryLayout, const Task& task);

// The ways in which a converter may have reordered the axes, beginning with not at all.
std::vector<Ints> layoutsOf(const Ints& shape);

// Whether the permutation moves the channels from first to last or back, as between NCHW and NHWC.
bool movesChannels(const Ints& permutation);

}  // namespace opscope
