#pragma once

#include "analysis/finding.h"
#include "base/task.h"
#include "window/inspector/tensor_summary.h"

// What the window lists beside the tree of weights, as plain data.
namespace opscope::gui {

struct ListedTensor {
  std::optional<TensorRef> a;
  std::optional<TensorRef> b;
  std::string detail;
  bool isAlarming = false;
};

struct TensorFindings {
  std::string title;
  std::vector<ListedTensor> tensors;
  std::vector<Finding> summary;
};

TensorFindings findByName(const Model& model, const std::string& words);
TensorFindings findNanInWeights(const Model& model, DType roundTo, const Task& task);
TensorFindings compareAsWeights(const Model& a, const Model& b, const Task& task);

// Each side's tensor, after their difference if they have one. Nothing is read yet.
std::vector<ViewerEntry> entriesFor(const ListedTensor& listed, const ModelPtr& a, const ModelPtr& b);

}  // namespace opscope::gui
