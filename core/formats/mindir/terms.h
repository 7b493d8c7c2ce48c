#pragma once

#include <span>

#include "formats/protobuf/wire.h"
#include "model/model.h"

namespace opscope::mindir {

// What a name in the file stands for. Only tensors and closures become edges: tuples are taken apart, and
// literals become attributes, while the file is read.
struct Term {
  enum class Kind : uint8_t {
    None,     // Python's None.
    Monad,    // A token that only orders reads and writes.
    Literal,  // A number, a text or a type.
    Tuple,
    Stored,     // A parameter or a constant tensor, which becomes a value in each graph that uses it.
    Computed,   // `value`
    Auxiliary,  // A result that few graphs use, so `node` gets it as output `port` only if one does.
    Graph,
  };

  static Term tupleOf(std::vector<Term> items);  // Throws past the limits on size and depth.
  std::span<const Term> items() const { return parts ? std::span(*parts) : std::span<const Term>(); }

  Kind kind = Kind::None;
  AttributeValue literal;
  std::shared_ptr<const std::vector<Term>> parts;
  std::shared_ptr<const ValueInfo> info;  // For Stored and Auxiliary.
  ValueId value = noId;
  NodeId node = noId;
  int32_t port = 0;
  GraphId graph = noId;
  bool isLoaded = false;  // It keeps what the tensor held then, whatever is written to that later.
  int depth = 0;
  int64_t size = 1;  // With all that is nested in it.
};

// The value of a constant or of an attribute. `name` is for a tensor.
Term readConstant(const wire::Message& attribute, const std::string& name, const Model& model);

// A literal, or a flat tuple of them as a list. Else monostate.
AttributeValue asAttribute(const Term& term);
// A number, or a flat tuple of them.
std::optional<Tensor> asTensor(const Term& term);

}  // namespace opscope::mindir
