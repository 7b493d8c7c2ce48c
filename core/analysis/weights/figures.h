#pragma once

#include <array>

#include "base/task.h"
#include "model/model.h"
#include "tensor/statistics.h"

namespace opscope {

struct WeightFigures {
  Statistics statistics;  // A complex number counts as its two parts.
  std::string failure;    // Why it could not be read.
};

WeightFigures figuresOf(const Weight& weight);

// For the values from `first` to before `last`, with one of them in memory at a time.
std::vector<WeightFigures> figuresOf(const Graph& graph, ValueId first, ValueId last, const Task& task);

// The minimum, maximum, mean and standard deviation, then how many are NaN, Inf and zero.
std::array<std::string, 7> cellsOf(const Statistics& statistics);

// A complex tensor as real numbers, with a last axis for its two parts. Any other as it is.
Tensor asRealParts(const Tensor& tensor);

// Tells `task` how far a walk over weights has come, by their sizes.
class ScanProgress {
 public:
  ScanProgress(const Task& task, std::string_view stage) : task_(task), stage_(stage) {}

  void expect(const Weight& weight) { total_ += static_cast<double>(weight.size()) + 1; }
  void begin(const Weight& weight) {
    task_.report(stage_, done_ / total_);
    done_ += static_cast<double>(weight.size()) + 1;
  }

 private:
  const Task& task_;
  std::string_view stage_;
  double total_ = 0;
  double done_ = 0;
};

}  // namespace opscope
