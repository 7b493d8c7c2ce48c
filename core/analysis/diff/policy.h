#pragma once

#include <optional>
#include <string>

#include "analysis/sources/precision.h"

// Every threshold of `diff`. Errors are root mean squares, as shares of the signal's, unless they say
// otherwise.
namespace opscope {

// Each element: |a - b| <= atol + rtol * max(|a|, the root mean square of a).
struct ElementTolerance {
  double rtol = 0;
  double atol = 0;
};

namespace threshold {

// Pairing.

// Names decide if this share of the namesakes also follow the same namesakes. Exporters that number their
// tensors reuse a name for another tensor, whose neighbours then differ.
inline constexpr double consistentNames = 0.9;
// So many may hold each other's values in any case: two swapped tensors are a fault, not a renaming.
inline constexpr double mostCrossedNames = 2;
// The namesakes must be this share of the smaller model's tensors.
inline constexpr double fewestNames = 0.25;
// The elements by which a tensor's values are compared with those of many others.
inline constexpr int64_t sketchSize = 256;
// In a sketch, a value counts as at most this many times the magnitude that this share of them stay below.
inline constexpr float outlier = 5;
inline constexpr double usualShare = 0.9;
// Distances between sketches. Unrelated tensors are about 1.4 apart, and none agree to four digits by chance.
inline constexpr double similar = 0.6;
inline constexpr double equal = 1e-4;
// With fewer elements, two tensors may be similar by chance and must be equal.
inline constexpr int64_t fewestForSimilarity = 16;
// Distances within this factor, plus float32's rounding, are a tie, which names and the graph's order break.
inline constexpr double tie = 1.05;
inline constexpr double tieRounding = 1e-6;
// Among very many tensors of one size only so many on each side of the same depth are tried, so time is
// linear.
inline constexpr ptrdiff_t reach = 128;
inline constexpr ptrdiff_t outputReach = 16;  // Likewise among outputs that no name pairs, by magnitude.
// The most nodes that one of another format is taken to stand for: a convolution, a batch norm and an
// activation.
inline constexpr size_t longestFusion = 6;
// The most ways to lay out ambiguous inputs that are tried, each at the cost of a run.
inline constexpr size_t mostInputLayouts = 8;

// A node's own error.

// One float32 node rounds to about 1e-6, and a folded batch norm or a Winograd convolution to 1e-5.
inline constexpr double float32Noise = 1e-4;
// Single elements stray further; past this, a few wrong elements are a fault however many are right.
inline constexpr ElementTolerance float32Elements = {1e-3, 1e-6};
// What --atol leaves of --rtol, and the reverse.
inline constexpr ElementTolerance unchosenElements = {1e-4, 1e-6};
// Integer kernels of different runtimes round differently, by this many steps for an element.
inline constexpr double stepsBetweenKernels = 2.01;
// Own errors above this count as lost signal if the step is larger than the signal, or if values are clipped.
// Rounding to such a step leaves 0.29.
inline constexpr double lostSignal = 0.25;
// Noise does not scale a result. A gain counts if it is this many times the rest of the error.
inline constexpr double gainOverNoise = 2;
// No precision explains an error of this many times the noise that it allows.
inline constexpr double flagrant = 2;
// The files are asked about so many excused nodes, whose own errors are at least this many times their peers'
// median.
inline constexpr size_t mostFileChecks = 4;
inline constexpr double standsOut = 2;
// A stored weight is further than this many steps from its source, as a root mean square, only by a fault.
inline constexpr double stepsOfWeights = 0.7;
// If most of at least so many layers agree as if their weights were exact, the models share their rounding.
inline constexpr size_t fewestPeers = 4;

// Whether an own error matters.

// An error lives on if the next pair's grows by this factor when it is left in.
inline constexpr double livesOn = 1.1;
// A pair that undoes an earlier difference, as where a converter has moved a scale to the next layer, has an
// own error this many times its total. Likewise, an effect this many times an output's error is undone
// further on.
inline constexpr double undone = 3;
// Below this, an effect on an output is lost in float32's rounding.
inline constexpr double faintestEffect = 1e-5;
// In half precision, below this share of the bound; unless an output is past it.
inline constexpr double rerounding = 0.1;
// The share of an output's error that a node must cause alone: where nothing excuses its error, where
// precision could explain some of it, and where it is only coarse.
inline constexpr double unexcusedShare = 0.1;
inline constexpr double excusedShare = 1.0 / 3;
inline constexpr double coarseShare = 0.5;
// Where none causes so much of an error past the bound, one that nothing excuses needs this share of the
// bound.
inline constexpr double noticeableShare = 0.02;
// An error that is less than this share of the pair's total could come from pairing two close neighbours.
inline constexpr double beyondMispairing = 0.25;
// A lone suspect that accounts for this share of the error by estimate is not tried out. Otherwise so many
// nodes are, each at the cost of part of a run.
inline constexpr double evidentShare = 0.7;
inline constexpr size_t trialsAtOnce = 4;
inline constexpr size_t mostSuspectsTried = 12;

// A pair that agrees speaks for the nodes before it only if its error is less than this share of the one
// sought.
inline constexpr double clearing = 0.1;

// Parts of an output.

// Slices that are this many powers of two smaller than all above them are another quantity, as scores are
// beside pixels,
inline constexpr int quantityGap = 3;
// if they are this share of the slices, and if the gap times their count of elements is past chance.
inline constexpr double fewestSlices = 0.05;
inline constexpr int64_t gapPastChance = 10;
// Errors below this share of the whole output's signal are float32's rounding, in any part.
inline constexpr double partFloor = 1e-6;
// One slice of at least so many elements, such as a token or a channel, may be this many times past the
// bound.
inline constexpr int64_t smallestSlice = 16;
inline constexpr double sliceFactor = 5;

// Saying why.

// A step is blamed on an outlier if it rounds this share of the values that are not zero to zero.
inline constexpr double vanishedShare = 0.5;
// A tensor whose values span less than this share of its quantized range did not set that range.
inline constexpr double usedRange = 0.125;
// One tensor is another scaled or transposed if that leaves this share of their difference.
inline constexpr double leftUnexplained = 0.3;

}  // namespace threshold

// What a precision allows.
struct Allowance {
  double output;  // The bound on an output's error.
  double noise;   // A node's own error, where weights or inner results have this precision.
  double result;  // Its own error, where only its result has. Quantized results go by their step.
  double gain;    // How far it may scale its result.
};
Allowance allowanceOf(Precision precision);

// What the user chose. With nothing, all follows from the models' precision.
struct Policy {
  std::optional<double> maxError;
  std::optional<double> rtol;
  std::optional<double> atol;

  bool choosesElements() const { return rtol || atol; }
  ElementTolerance elements() const;
  // 0 where the tolerance for elements stands in for it.
  double boundOn(Precision precision) const;
  // The tolerance of a node's own error, in words.
  std::string describe(Precision precision) const;
};

}  // namespace opscope
