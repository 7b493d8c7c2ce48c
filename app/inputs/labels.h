#pragma once

#include <optional>

#include "model/model.h"

// The names of a model's classes or tokens.
namespace opscope {

struct Labels {
  std::vector<std::string> names;
  std::string source;  // A file's path, or empty for the model's own.

  // The axis that they name: the last of their number.
  std::optional<size_t> axisIn(const Ints& shape) const;
};

// One on each line, a JSON list, a config.json with id2label, or a tokenizer.json or vocab.json.
Labels readLabels(const std::string& path);

// Those that the model's metadata attaches to outputs of its main graph. Each source is a file's name in it.
std::map<ValueId, Labels> labelsOfOutputs(const Model& model);

// Those in the model's metadata, and in the files beside it that usually hold them. Unreadable ones are left
// out.
std::vector<Labels> labelsAround(const Model& model);

}  // namespace opscope
