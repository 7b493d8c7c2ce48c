#pragma once

#include <map>

#include "analysis/diff/comparison.h"
#include "analysis/finding.h"
#include "diagram/overlay.h"

// Orders the layers of a quantized or half-precision model B by what their errors do to the outputs.
namespace opscope {

struct RankedLayer {
  TensorRef tensorA;  // Its result.
  TensorRef tensorB;
  std::optional<NodeRef> a;  // Nothing for the quantizer of an input.
  std::optional<NodeRef> b;
  double gain = 0;                    // Its share of all layers' squared effects.
  double effect = 0;                  // The outputs' error if it were the only such layer.
  double ownError = 0;                // At its own result, on equal inputs.
  std::optional<double> fromWeights;  // The share of its squared effect. The rest is from activations.
  int64_t weights = 0;                // Elements, in A.
  std::string cure;                   // What would help other than restoring it, if anything.
};

struct Ranking {
  std::vector<RankedLayer> layers;  // The most harmful first.
  double error = 0;  // The root mean square of the outputs' errors, each as a share of its signal.
  int samples = 0;
};

// Takes the samples one by one.
class Ranker {
 public:
  void add(const ComparisonRequest& request, std::vector<std::string>& notes, const Task& task);
  Ranking result() const;

  // Each is a sum of squares over the samples, as shares of the signal.
  struct Sums {
    RankedLayer layer;
    double effect = 0, own = 0;
    double effectWhenSplit = 0, ofActivations = 0, whenClipped = 0;  // Of the first few samples.
    bool isSplit = false, hasRoundedWeights = false;
    std::optional<double> leftByChannels;  // Of the weights' squared error.
    double saturation = 0, clipAt = 0;
  };

 private:
  std::map<TensorRef, Sums> sums_;
  double error_ = 0;
  int outputs_ = 0;
  int samples_ = 0;
};

std::string nameInA(const RankedLayer& layer, const Model& a);
std::string nameInB(const RankedLayer& layer, const Model& b);
Finding findingOf(const Ranking& ranking, const Model& a);
diagram::Overlay rankingOverlay(const Ranking& ranking, ModelSide side);

}  // namespace opscope
