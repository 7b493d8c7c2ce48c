#pragma once

#include "base/task.h"
#include "formats/gguf/header.h"
#include "model/model.h"

// The tensors of a GGUF model, from its one file or from all the parts of a split one.
namespace opscope::gguf {

struct StoredTensors {
  std::vector<std::pair<std::string, Weight>> all;
  std::string firstUnreadable;  // Which tensor cannot be read, and why. Empty if all can.
  std::string types;            // "Q4_K: 16, float32: 61"
};

// `header` is that of the model's file. What is missing is added to its problems.
StoredTensors readTensors(Model& model, const Header& header, const Task& task);

// A name such as "net-00002-of-00004.gguf".
struct PartName {
  std::string stem;
  int64_t number = 0;  // From 1.
  int64_t count = 0;

  static std::optional<PartName> parse(std::string_view name);
  std::string ofPart(int64_t part) const;
};

}  // namespace opscope::gguf
