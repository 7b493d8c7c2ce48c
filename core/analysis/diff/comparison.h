#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/metrics.h"
#include "analysis/diff/output_error.h"
#include "analysis/diff/policy.h"
#include "analysis/runtimes/runtimes.h"
#include "runner/names.h"
#include "runner/session.h"

// Finds where the numbers of two models first differ, in three stages: pair, measure and judge.
// docs/diff.md says what each verdict promises.
namespace opscope {

// From the best to the worst.
enum class Verdict : uint8_t { Same, Close, Degraded, Diverges };

enum class Certainty : uint8_t {
  Sure,        // The values agree, the models share their names, or the two are outputs.
  Likely,      // Each is the other's closest in value.
  ByPosition,  // They follow the same pairs, and have no partner by value.
};

struct TensorPair {
  TensorRef a;
  TensorRef b;
  // The nodes that compute them, before any that only quantize or cast. Nothing for an input.
  std::optional<NodeRef> nodeA;
  std::optional<NodeRef> nodeB;
  Certainty certainty = Certainty::Sure;
  Ints permutation;  // Brings B's axes into A's order; empty if they are in it.
  bool isOutput = false;
  bool holdsStrings = false;  // Then the figures are of their hashes, and only `changed` means anything.
  Difference total;
  Difference own;  // With A's nodes run on B's inputs, so that nothing is inherited.
  bool totalIsWithin = true;
  bool ownIsWithin = true;
  std::optional<double> saturation;  // For a quantized pair: the share of values beyond the range.
};

struct OutputReport {
  std::string nameA;
  std::string nameB;
  std::optional<OutputError> error;  // Nothing if the shapes differ.
  Ints shapeA;
  Ints shapeB;
  double bound = 0;  // 0 where --rtol and --atol stand in for it.
  bool agrees = true;
};

struct Divergence {
  NodeRef a;
  NodeRef b;
  std::string reason;               // What was measured.
  std::vector<std::string> causes;  // What the files and the values show of why.
  std::optional<size_t> pair;       // The first pair that shows it.
};

struct Comparison {
  Verdict verdict = Verdict::Same;
  std::optional<Divergence> firstDivergence;  // For Degraded, the node that contributes most.
  std::vector<OutputReport> outputs;
  size_t uncomparedOutputs = 0;   // Those that only one model has; the notes name them.
  std::vector<TensorPair> pairs;  // In A's order of execution. Of a loop's iterations, the worst.
  // Computed tensors with no partner, such as those of a batch norm that the other model has folded.
  std::vector<TensorRef> unpairedA;
  std::vector<TensorRef> unpairedB;
  Precision precision = Precision::Full;  // The coarsest on the way to any output.
  std::string tolerance;                  // In words.
  bool generatedInputs = false;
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
  std::optional<Dump> dumpB;  // What B's real runtime computed. Without it, opscope runs B.
  Policy policy;
  RuntimeChoice runtimeB;  // With a name, that runtime makes the dump.
};

struct PairedModels;

// Throws if no node is at fault but the outputs could not be compared. What is known of the inputs by then
// has gone to `notes`. `kept` gets both models as they were lowered and fed, for valuesOf.
Comparison compareModels(const ComparisonRequest& request, std::vector<std::string>& notes,
                         const Task& task = Task::none(),
                         std::shared_ptr<const PairedModels>* kept = nullptr);

// Comparisons of the same two models on different inputs. The worst gives the verdict.
Comparison combineSamples(const std::vector<Comparison>& samples);

// Makes such comparisons one by one, and can keep the models of the worst.
struct SampleComparisons {
  bool keepsModels = false;
  std::vector<Comparison> all;
  size_t worst = 0;
  std::shared_ptr<const PairedModels> worstModels;

  void add(const ComparisonRequest& request, std::vector<std::string>& notes, const Task& task);
};

// A pair's real values, B's in A's shape, and A minus B. Strings have no difference.
struct PairValues {
  Tensor a;
  Tensor b;
  Tensor difference;
};
// From one thread at a time.
PairValues valuesOf(const PairedModels& models, const TensorPair& pair, const Task& task = Task::none());

}  // namespace opscope
