#pragma once

#include "runner/generating/input_roles.h"
#include "runner/sizing/input_sizes.h"

namespace opscope {

// What the inputs get that nobody fed. It studies the graph only when one is first asked for.
class InputPlan {
 public:
  struct Supply {
    Weight data;
    std::string what;  // "generated int64[1, 8] from seed 0: ids below 30522"
    bool isSample = false;
  };

  // `options` must have been through bindFedSizes, and outlive this.
  InputPlan(const Model& model, const RunOptions& options) : model_(model), options_(options) {}

  const DimSizes& sizes(const Task& task);
  // The sample if it fits those sizes, else generated data. A mask, positions or lengths describe the other
  // inputs, so their samples serve only while all sizes are the samples' own.
  Supply supply(ValueId input, const Task& task);
  Supply generate(ValueId input, uint64_t seed, const Task& task);

  // "batch=1, seq=8": the sizes of the data generated so far that opscope chose. Empty if there are none.
  std::string chosenSizes() const;

 private:
  const TensorType& typeOf(ValueId input, const Task& task);
  InputRole roleOf(ValueId input, const Task& task);
  bool fitsSample(ValueId input) const;

  const Model& model_;
  const RunOptions& options_;
  std::optional<InputSizes> sizes_;
  std::map<ValueId, TensorType> types_;
  std::map<ValueId, TensorType> openTypes_;
  std::optional<std::map<ValueId, InputRole>> roles_;
  bool hasSizesOfSamples_ = false;
  bool hasUsedChoice_ = false;
};

}  // namespace opscope
