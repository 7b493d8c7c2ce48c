#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "model/scope.h"

namespace opscope {

// Near the start or the end of every part, and of the data beside it. Only such a file is written over.
inline constexpr std::string_view partMark = "Extracted by opscope";

// Pads, scales and regions of interest have no more elements than this.
inline constexpr int64_t longestSetting = 8;

// Stands in for all that a part does not need in order to run, when the model must not be handed on.
class Disguise {
 public:
  virtual ~Disguise() = default;
  // Whether a value of the model holds a weight, rather than a setting such as a shape or an epsilon.
  virtual bool hides(const ValueInfo& value) const = 0;
  // Random numbers in place of numbers, and aliases in place of texts.
  virtual Tensor replaced(const Tensor& weights) = 0;
  // For quantization scales, one for each channel: those of a bias stay a multiple of those of its weights.
  virtual Tensor replacedScales(const Tensor& scales) = 0;
  virtual void keepName(const std::string& name) = 0;  // For the part's inputs and outputs.
  // The same for the same name. A kept name stays, and so does the empty one.
  virtual std::string alias(std::string_view name) = 0;
};

// For data that a disguised part would hold as it is.
inline void requireSetting(std::string_view op, std::string_view what, size_t bytes) {
  constexpr size_t mostBytes = 256;
  if (bytes <= mostBytes) return;
  unsupported("an op {} holds {} in {}, which could be weights and cannot be replaced; leave that node out",
              inQuotes(op), formatBytes(static_cast<double>(bytes)), inQuotes(what));
}

// Some nodes of a model as a closed graph, for a format to write.
struct Part {
  // Its nodes are copies, in the file's order, and its values have distinct names. An input or output is
  // declared with the type that it gets in the new file.
  Graph graph;
  std::vector<NodeRef> nodeOrigins;     // By node of `graph`.
  std::vector<TensorRef> valueOrigins;  // By value.
  Disguise* disguise = nullptr;         // Null if the part is to be true to the model.

  bool hides(const ValueInfo& value) const { return disguise != nullptr && disguise->hides(value); }
  std::string nameFor(const std::string& name) const {
    return disguise != nullptr ? disguise->alias(name) : name;
  }
};

struct WrittenPart {
  std::string bytes;
  std::vector<std::string> valueNames;  // By value, in a format that names them in its own way.
};

class ModelFiles;
class Revision;

struct PartWriter {
  // Throws for a file or a part that the format cannot write.
  WrittenPart (*write)(const Model& model, const Part& part);
  // Likewise for a whole model that has been changed.
  void (*writeRevision)(const Revision& revision, ModelFiles& files);
  // The part is to hold the nodes of called functions in place of the calls, and each variable as a value
  // with a weight and no producer.
  bool freezes = false;
};

// Hands out each name once: "x", then "x_1".
class DistinctNames {
 public:
  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    while (!suffixes_.emplace(name, 0).second) name = wanted + '_' + std::to_string(++suffixes_[wanted]);
    return name;
  }

 private:
  std::map<std::string, int> suffixes_;  // The last that was tried for each name.
};

// Protobuf and FlatBuffers both address a file with 31 bits.
inline constexpr int64_t largestPartBytes = INT32_MAX - (1 << 20);

}  // namespace opscope
