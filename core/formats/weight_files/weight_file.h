#pragma once

#include "base/file_part.h"
#include "base/task.h"
#include "model/model.h"

// What the formats of weights without a graph share.
namespace opscope {

class RuleTable;

struct WeightFile {
  std::string formatName;
  std::vector<std::pair<std::string, Weight>> tensors;
  std::vector<std::pair<std::string, std::string>> properties;
  std::vector<std::string> problems;
};

void checkWeightCount(size_t count);

// A weight that is listed, but gives `cause` as an error when it is loaded.
Weight unreadableWeight(DType dtype, const Ints& shape, const std::string& cause);

// The JSON that names the file of each tensor of a sharded model.
bool isShardIndex(const MappedFile& file);

// Gives the model its one graph, with these as its values.
void addTensorTree(Model& model, std::vector<std::pair<std::string, Weight>> tensors);

// For Format::read. The model's file is one that `read` takes, or the index of several.
void readWeights(Model& model, WeightFile (*read)(const FilePart& file, const Task& task), const Task& task);

const RuleTable& noRules();

}  // namespace opscope
