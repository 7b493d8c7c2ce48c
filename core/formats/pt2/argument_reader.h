#pragma once

#include "formats/pt2/tensor_meta.h"
#include "model/model.h"

namespace opscope::pt2 {

// What reading a node's arguments needs of the graph around it.
class ArgumentContext {
 public:
  virtual ~ArgumentContext() = default;

  virtual ValueId valueNamed(const std::string& name) = 0;
  virtual ValueId addLiteral(const Tensor& number) = 0;
  virtual Dim sizeNamed(const std::string& name) const = 0;  // Of a computed integer.
  virtual GraphRef readBody(const Json& body) = 0;
};

// Tensors and computed numbers become inputs, named "self" or "size[1]", and literals become attributes. A
// list of sizes of which some are computed is both. None is left out. With `asOperands`, numbers are inputs
// too.
void readArgument(ArgumentContext& context, Node& node, const std::string& name, const Json& argument,
                  bool asOperands);

// The tensors and computed numbers in an argument, by name; null for each None or literal.
std::vector<const std::string*> namesIn(const Json& argument);

// The value of an argument that is one literal number.
std::optional<Tensor> literalIn(const Json& argument);

}  // namespace opscope::pt2
