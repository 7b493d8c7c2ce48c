#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/names.h"
#include "runner/session.h"

// Finds where the numbers of two models part. docs/debugging.md describes the method.
namespace opscope {

// How B's tensor differs from A's, in real values.
struct Difference {
  double largest = 0;
  double cosine = 1;
  double signalToNoise = 0;  // In decibels; infinite if they are equal.
  bool withinTolerance = true;
};

struct TensorPair {
  enum class Certainty : uint8_t {
    Sure,    // The values agree, or the two are outputs.
    Likely,  // Each is the other's closest in value.
    ByName,  // Only the names and sizes agree.
  };

  TensorRef a;
  TensorRef b;
  Certainty certainty = Certainty::Sure;
  Ints permutation;  // Brings B's axes into A's order; empty if they are in it.
  bool isOutput = false;
  Difference total;
  // With A's nodes run on B's inputs, so that nothing is inherited. Nothing if A cannot run on them.
  std::optional<Difference> own;
  std::optional<double> saturation;  // For a quantized pair: the share of values beyond the range.
};

struct Divergence {
  NodeRef a;
  NodeRef b;
  std::string reason;
  std::optional<size_t> pair;  // The first pair that shows it.
};

struct Comparison {
  std::optional<Divergence> firstDivergence;
  std::vector<TensorPair> pairs;  // In A's order of execution.
  // Computed tensors with no partner, such as those of a batch norm that the other model has folded.
  std::vector<TensorRef> unpairedA;
  std::vector<TensorRef> unpairedB;
  std::string tolerance;   // In words.
  bool quantized = false;  // One side is quantized and the other is not.
  int samples = 1;
  std::vector<std::string> notes;
};

struct ComparisonRequest {
  ModelPtr a;
  const Signature* signatureA = nullptr;
  RunOptions options;                // For A. B gets the same inputs, device and seed.
  std::vector<NamedTensor> outputs;  // Of A.
  ModelPtr b;
  const Signature* signatureB = nullptr;
  // A folder or .npz with what B's real runtime computed; if empty, opscope runs B.
  std::string dumpB;
  // With neither, the tolerance follows from the models' precision.
  std::optional<double> rtol;
  std::optional<double> atol;
};

// Throws if no divergence is found but the outputs could not all be compared.
Comparison compareModels(const ComparisonRequest& request, const Task& task = Task::none());

// Averages comparisons of the same two models on different inputs.
Comparison combineSamples(const std::vector<Comparison>& samples);

// A pair's real values, B's in A's shape, and A minus B.
struct PairValues {
  Tensor a;
  Tensor b;
  Tensor difference;
};
PairValues valuesOf(const ComparisonRequest& request, const TensorPair& pair,
                    const Task& task = Task::none());

}  // namespace opscope
