#pragma once

#include <functional>

#include "formats/onnx/tensor_reader.h"
#include "model/model.h"

namespace opscope::onnx {

using SubgraphReader = std::function<GraphRef(const wire::Message& graph)>;

// The value of an AttributeProto. Where `schema` says that it stands for an element type, it is one.
AttributeValue readAttribute(const wire::Message& attribute, const OpSchema* schema, std::string_view name,
                             TensorReader& tensors, const SubgraphReader& readSubgraph);

// What a Constant node holds, in whichever attribute.
std::optional<Weight> constantOf(const Node& node);

}  // namespace opscope::onnx
