#pragma once

#include <set>

#include "formats/protobuf/writer.h"
#include "model/model.h"

namespace opscope::test {

// Writes an ONNX model. A node's result has the node's name, which each method gives.
class OnnxGraph {
 public:
  using Names = std::vector<std::string>;
  using Attributes = std::vector<std::pair<std::string, std::variant<int64_t, double, Ints, std::string, const OnnxGraph*>>>;

  // An op of another domain is written "com.microsoft:Gelu". `moreOutputs` follow the first result.
  std::string node(const std::string& name, const std::string& op, const Names& inputs,
                   const Attributes& attributes = {}, const Names& moreOutputs = {});
  std::string cast(const std::string& name, const std::string& input, DType to);
  std::string input(const std::string& name, const Ints& shape, DType dtype = DType::Float32);
  std::string constant(const std::string& name, const Ints& shape, const std::vector<double>& values,
                       DType dtype = DType::Float32);
  std::string externalConstant(const std::string& name, const Ints& shape,
                               const std::string& location);  // float32
  void output(const std::string& name);

  std::string bytes(int operatorSet = 21) const;

 private:
  wire::Writer graph_;
  std::set<std::string> domains_;
};

}  // namespace opscope::test
