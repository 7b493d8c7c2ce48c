#include "formats/onnx/attribute_reader.h"

#include <array>

#include "base/text.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/types.h"
#include "model/catalog.h"

namespace opscope::onnx {
namespace {

// The field that holds the value. Files before IR version 2 state no type, and an empty list has no field.
uint32_t valueField(const wire::Message& attribute) {
  using F = AttributeField;
  static constexpr std::array<uint32_t, 14> byType = {
      0,       F::Float,   F::Int, F::String, F::Tensor,       F::Graph, F::Floats,
      F::Ints, F::Strings, 0,      F::Graphs, F::SparseTensor, 0,        F::TypeProto};
  if (const int64_t type = attribute.integer(F::Type); type != 0) {
    return type > 0 && type < std::ssize(byType) ? byType[type] : 0;
  }
  for (const wire::Field& field : attribute) {
    if (field.number >= F::Float && field.number <= F::Graphs) return field.number;
  }
  return 0;
}

AttributeValue readList(const wire::Message& attribute, uint32_t number, const SubgraphReader& readSubgraph) {
  std::vector<float> floats;
  Ints ints;
  std::vector<std::string> strings;
  std::vector<GraphRef> graphs;
  for (const wire::Field& field : attribute) {
    if (field.number != number) continue;
    if (number == AttributeField::Floats) field.appendTo(floats);
    if (number == AttributeField::Ints) field.appendTo(ints);
    if (number == AttributeField::Strings) strings.push_back(field.string());
    if (number == AttributeField::Graphs) graphs.push_back(readSubgraph(field.message()));
  }
  switch (number) {
    case AttributeField::Floats: return std::vector<double>(floats.begin(), floats.end());
    case AttributeField::Ints: return ints;
    case AttributeField::Strings: return strings;
    case AttributeField::Graphs: return graphs;
    default: return {};
  }
}

AttributeValue readValue(const wire::Message& attribute, TensorReader& tensors,
                         const SubgraphReader& readSubgraph) {
  switch (const uint32_t number = valueField(attribute)) {
    case AttributeField::Float: {
      const auto field = attribute.find(number);
      return field ? static_cast<double>(field->float32()) : 0.0;
    }
    case AttributeField::Int: return attribute.integer(number);
    case AttributeField::String: return std::string(attribute.text(number));
    case AttributeField::Tensor: return tensors.dense(attribute.message(number));
    case AttributeField::SparseTensor: return tensors.sparse(attribute.message(number));
    case AttributeField::Graph: return readSubgraph(attribute.message(number));
    case AttributeField::TypeProto: return readType(attribute.message(number)).toString();
    default: return readList(attribute, number, readSubgraph);
  }
}

// The first operator sets name a type, and later ones give its code.
DType elementType(const AttributeValue& value) {
  if (const auto* code = std::get_if<int64_t>(&value)) return dtypeOfCode(*code);
  const auto* name = std::get_if<std::string>(&value);
  if (name == nullptr) return DType::Unknown;
  if (*name == "FLOAT") return DType::Float32;
  return *name == "DOUBLE" ? DType::Float64 : parseDType(lowerCase(*name)).value_or(DType::Unknown);
}

std::optional<Weight> asWeight(const AttributeValue& value) {
  if (const auto* weight = std::get_if<Weight>(&value)) return *weight;
  if (const auto* one = std::get_if<double>(&value)) return Weight(Tensor::scalar(DType::Float32, *one));
  if (const auto* one = std::get_if<int64_t>(&value))
    return Weight(Tensor::fromInts(DType::Int64, {}, {*one}));
  if (const auto* one = std::get_if<std::string>(&value)) return Weight(Tensor::fromStrings({}, {*one}));
  if (const auto* list = std::get_if<std::vector<double>>(&value)) {
    return Weight(Tensor::fromDoubles(DType::Float32, {std::ssize(*list)}, *list));
  }
  if (const auto* list = std::get_if<Ints>(&value)) {
    return Weight(Tensor::fromInts(DType::Int64, {std::ssize(*list)}, *list));
  }
  if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
    return Weight(Tensor::fromStrings({std::ssize(*list)}, *list));
  }
  return std::nullopt;
}

}  // namespace

AttributeValue readAttribute(const wire::Message& attribute, const OpSchema* schema, std::string_view name,
                             TensorReader& tensors, const SubgraphReader& readSubgraph) {
  AttributeValue value = readValue(attribute, tensors, readSubgraph);
  const AttributeSchema* expected = schema != nullptr ? schema->attribute(name) : nullptr;
  if (expected != nullptr && expected->type == "type" && elementType(value) != DType::Unknown) {
    return elementType(value);
  }
  return value;
}

std::optional<Weight> constantOf(const Node& node) {
  for (const Attribute& attribute : node.attributes) {
    if (attribute.name.starts_with("value") || attribute.name == "sparse_value")
      return asWeight(attribute.value);
  }
  return std::nullopt;
}

}  // namespace opscope::onnx
