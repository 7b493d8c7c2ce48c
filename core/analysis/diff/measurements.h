#pragma once

#include "analysis/diff/pairing.h"

// What the second stage finds, as plain data.
namespace opscope {

// The rounding that lies between a pair and the pairs before it, in either model.
struct Rounded {
  Precision weightsA = Precision::Full;
  Precision weightsB = Precision::Full;
  Precision inside = Precision::Full;  // Results on the way that have no partner.
  Precision result = Precision::Full;
  bool hasProduct = false;
  double step = 0;          // Of the result, if it is quantized.
  bool hasOneStep = false;  // Both models quantize it, and alike.
};

// A's nodes on B's inputs, against B's result.
struct OwnError {
  Difference figures;
  Difference inRange;     // With what a quantized result cannot hold clipped first.
  double saturation = 0;  // The share that was.
  Rounded rounded;
};

struct PairMeasurement {
  Match match;
  std::vector<size_t> boundary;  // The nearest pairs before it, whose values from B it was computed from.
  Precision precision = Precision::Full;  // The coarsest anywhere on the way to it.
  bool isLabel = false;
  bool isOutput = false;
  bool decides = false;  // It only chooses a branch, ends a loop or gives a size.
  // A dump has only a loop's last iteration, so what begins that one follows all the others unseen.
  bool followsUnseenIterations = false;
  bool isInLoop = false;
  Difference total;
  OwnError own;
  // If a pair before it disagrees: the same without B's value for that pair. This shows whether that
  // difference lives on, and whether the two were one tensor at all.
  std::optional<OwnError> bridged;
  // If it disagrees: the error that B's values for the pairs before it alone cause in A.
  std::optional<double> inherited;
  // If they were asked: whether the files show an attribute or a weight that differs by more than rounding.
  std::optional<bool> filesDiffer;
  std::optional<OutputError> asOutput;  // For a probe.
  // If it was tried: by probe, the error that its own error causes there when nothing else differs.
  std::vector<double> effects;
};

struct Measurements {
  std::vector<PairMeasurement> pairs;  // As the matches of the pairing.
  // The pairs at which effects are measured: the outputs, and for a label or a quantized one, the numbers
  // that decide it.
  std::vector<size_t> probes;
  bool hasMisshapenOutput = false;
};

}  // namespace opscope
