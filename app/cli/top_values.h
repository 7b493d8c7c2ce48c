#pragma once

#include <set>

#include "cli/output.h"
#include "engine/device_tensor.h"
#include "inputs/labels.h"
#include "model/scope.h"

namespace opscope::cli {

// --top and --labels: the largest elements of each row of a tensor.
class TopValues {
 public:
  static std::vector<Option> options();
  explicit TopValues(const Arguments& arguments);

  // Without --labels, the next tensor gets those that the model's metadata gives it, if any.
  void expect(const Model& model, const TensorRef& tensor);

  // With labels, a tensor that has no axis for them gets nothing.
  void addToJson(Json& entry, const DeviceTensor& tensor, const Quantization& quantization);
  void addToTable(const std::string& name, const DeviceTensor& tensor, const Quantization& quantization);

  void checkLabels() const;  // Throws if they suited no tensor.
  void print() const;

 private:
  struct Element {
    int64_t rank;
    Ints index;
    double value;
    const std::string* label;
  };

  // Of at most so many rows, the last ones.
  std::vector<Element> find(const std::string& name, const DeviceTensor& tensor,
                            const Quantization& quantization, int64_t mostRows);

  Labels labels_;
  int64_t count_;
  std::optional<std::map<ValueId, Labels>> statedLabels_;
  const Labels* expected_ = nullptr;
  std::set<const Labels*> announced_;
  bool hasUsedLabels_ = false;
  std::string unsuited_;  // The first tensor that the labels do not suit.
  std::vector<std::vector<std::string>> table_;
};

}  // namespace opscope::cli
