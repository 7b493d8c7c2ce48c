#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/scope.h"

namespace opscope {

// Stands in for a model's weights when they must not be handed on.
class Scrambler {
 public:
  virtual ~Scrambler() = default;
  // False for what is a setting rather than a weight: a shape, an index, a handful of scales.
  virtual bool replaces(DType dtype, int64_t count, bool quantized) const = 0;
  virtual Tensor scrambled(const Tensor& weights) = 0;
};

// Some nodes of a model as a closed graph, for a format to write.
struct Part {
  // Its nodes are copies, in the file's order, and its values have distinct names. An input or output is
  // declared with the type that it gets in the new file.
  Graph graph;
  std::vector<NodeRef> nodeOrigins;     // By node of `graph`.
  std::vector<TensorRef> valueOrigins;  // By value.
  Scrambler* scrambler = nullptr;       // Null if the weights stay.

  bool scrambles(DType dtype, int64_t count, bool quantized = false) const {
    return scrambler != nullptr && scrambler->replaces(dtype, count, quantized);
  }
};

struct WrittenPart {
  std::string bytes;
  std::vector<std::string> valueNames;  // By value, in a format that names them in its own way.
};

struct PartWriter {
  // Throws for a file or a part that the format cannot write.
  WrittenPart (*write)(const Model& model, const Part& part);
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
