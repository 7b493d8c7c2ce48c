#pragma once

#include <cmath>

#include "analysis/diff/comparison.h"
#include "analysis/diff/namesakes.h"
#include "analysis/diff/sketch.h"

// The first stage: which tensors of the two models are one and the same.
namespace opscope {

// Indices into each source's tensors.
struct Match {
  size_t a = 0;
  size_t b = 0;
  Ints permutation;  // Brings B's axes into A's order.
  Certainty certainty = Certainty::Likely;
  bool byName = false;
};

// Indices into each source's outputs. An output of A may be an inner tensor of B, and the reverse.
struct OutputMatch {
  std::optional<size_t> a;
  std::optional<size_t> b;
  std::optional<size_t> match;  // Nothing if the shapes differ.
};

struct Pairing {
  std::vector<Match> matches;  // In A's order.
  std::vector<OutputMatch> outputs;
  // Tensors of B that only rearrange a paired one, each with that one.
  std::vector<std::pair<size_t, size_t>> copiesInB;
  // By tensor: it is a label, or has at most two values and comes from such tensors alone.
  std::vector<bool> isMaskInA;
  std::vector<bool> isMaskInB;
  std::vector<std::string> notes;
};

// One model as pairing sees it. The sketches are empty where names suffice.
struct Sketched {
  const TensorSource& source;
  Sketches sketches;
};

// The layout in which B's tensor comes nearest to A's.
struct Link {
  double distance = HUGE_VAL;  // Infinite if there are no sketches.
  Ints permutation;
};
Link linkOf(const Sketched& a, size_t inA, const Sketched& b, size_t inB);

// By name where the models share their names; otherwise by value, and what is left by its place in the graph.
// Outputs are paired even where their values differ. `inputsMoved`: an input had to change its layout.
Pairing pairTensors(const Sketched& a, const Sketched& b, const Namesakes& names, bool inputsMoved);

// Adds the outputs to what `pairing` holds of the inner tensors.
void pairOutputs(const Sketched& a, const Sketched& b, bool inputsMoved, Pairing& pairing);

}  // namespace opscope
