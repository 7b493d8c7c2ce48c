#pragma once

#include <string>
#include <variant>
#include <vector>

#include "engine/device_tensor.h"
#include "tensor/weight.h"
#include "window/models/tensor_look.h"

// What the tensor viewer knows of a whole tensor. Only figures are copied back from its device.
namespace opscope::gui {

// One entry of the viewer's list: a result, a weight, or the reason why there is none.
struct ViewerEntry {
  std::string name;
  std::variant<std::monostate, Weight, DeviceTensor> data;
  Quantization quantization;
  std::string message;  // With data, a remark on it.
  TensorLook look;
  std::optional<TensorRef> tensor;  // For a result of the current run, which can be asked about.
  bool isOutput = false;
  int64_t iterations = 1;
  int64_t iteration = 0;           // As in RunOptions.
  std::optional<int64_t> element;  // To go to.
};

// Counts of the finite elements in equal parts of a range.
struct Histogram {
  double lowest = 0;
  double highest = 0;
  Ints counts;
};

struct TensorSummary {
  struct Element {
    int64_t flatIndex;
    std::string text;
  };

  DeviceTensor tensor;
  Statistics statistics;
  Histogram histogram;
  std::vector<Element> largest;  // Of those that are not NaN, the largest first.
  std::optional<int64_t> firstNonFinite;
};

// For an entry with data. With `real`, of the values that a quantized tensor stands for.
TensorSummary summarize(const ViewerEntry& entry, bool real, const Task& task);

// The type and the statistics, on one line.
std::string describe(const TensorSummary& summary);

}  // namespace opscope::gui
