#pragma once

#include <cmath>

#include "analysis/diff/comparison.h"

namespace opscope {

// Measures the outputs of a changed ONNX model against those of its source, as `diff` does. Inputs and
// outputs go by their names.
class TrialRuns {
 public:
  // What was not fed is generated once, and then fed to both.
  TrialRuns(const ModelPtr& source, std::vector<RunOptions> samples, const Task& task);

  RunOptions optionsFor(const Model& model, size_t sample) const;
  size_t count() const { return samples_.size(); }
  // The worst of any output in any sample. It stops at the first that is past `enough`.
  double errorOf(const ModelPtr& model, Precision precision, double enough = HUGE_VAL) const;

  std::vector<std::string> notes;

 private:
  ModelPtr source_;
  std::vector<RunOptions> samples_;
  std::vector<NamedTensor> outputs_;
  std::vector<std::vector<Tensor>> expected_;
  const Task& task_;
};

}  // namespace opscope
