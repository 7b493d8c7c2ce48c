#include "formats/tensorflow/op_table.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/limits.h"
#include "formats/tensorflow/tensor_proto.h"
#include "model/catalog.h"

namespace opscope::tensorflow {
namespace {

Role roleOf(std::string_view op) {
  static const std::unordered_map<std::string_view, Role> roles = {
      {"Placeholder", Role::Input},
      {"PlaceholderV2", Role::Input},
      {"PlaceholderWithDefault", Role::Input},
      {"_Arg", Role::Input},
      {"Const", Role::Constant},
      {"HostConst", Role::Constant},
      {"Variable", Role::Variable},
      {"VariableV2", Role::Variable},
      {"VarHandleOp", Role::Variable},
      {"TemporaryVariable", Role::Variable},
      {"ReadVariableOp", Role::Read},
      {"PartitionedCall", Role::Call},
      {"StatefulPartitionedCall", Role::Call},
      {"Switch", Role::Switch},
      {"Merge", Role::Merge},
      {"Enter", Role::Enter},
      {"Exit", Role::Exit},
      {"NextIteration", Role::NextIteration},
      {"RefSwitch", Role::Switch},
      {"RefMerge", Role::Merge},
      {"RefEnter", Role::Enter},
      {"RefExit", Role::Exit},
      {"RefNextIteration", Role::NextIteration},
  };
  const auto found = roles.find(op);
  return found == roles.end() ? Role::Operation : found->second;
}

std::vector<OutputArgument> outputsOf(const OpSchema& schema) {
  std::vector<OutputArgument> outputs;
  if (!schema.entry) return outputs;
  for (const nlohmann::json& output : schema.entry->value("outputs", nlohmann::json::array())) {
    outputs.push_back({.name = output.value("name", ""),
                       .dtype = parseDType(output.value("type", "")).value_or(DType::Unknown),
                       .typeAttribute = output.value("typeAttr", ""),
                       .countAttribute = output.value("numberAttr", "")});
  }
  return outputs;
}

const AttributeValue* valueOrDefault(const Node& node, const std::string& name) {
  if (name.empty()) return nullptr;
  if (const AttributeValue* value = node.attribute(name)) return value;
  const AttributeSchema* schema = node.schema != nullptr ? node.schema->attribute(name) : nullptr;
  return schema != nullptr ? &schema->defaultValue : nullptr;
}

}  // namespace

std::vector<DType> outputTypes(const OutputArgument& argument, const Node& node) {
  const AttributeValue* type = valueOrDefault(node, argument.typeAttribute);
  if (const auto* list = std::get_if<std::vector<DType>>(type)) return *list;
  if (std::get_if<Ints>(type) != nullptr) return {};  // The catalogue's default, an empty list.
  const auto* named = std::get_if<DType>(type);
  const auto* given = std::get_if<int64_t>(valueOrDefault(node, argument.countAttribute));
  const int64_t count = given != nullptr ? *given : 1;
  if (count < 0) malformed("{} is {}", argument.countAttribute, count);
  if (count > limits::outputsPerNode)
    overLimit("it has {} outputs; the limit is {}", count, limits::outputsPerNode);
  std::vector<DType> types(count, named != nullptr ? *named : argument.dtype);
  return types;
}

OutputArgument readArgument(wire::Message argument) {
  enum : uint32_t { Name = 1, Type = 3, TypeAttribute = 4, CountAttribute = 5, TypeListAttribute = 6 };
  OutputArgument result;
  for (const wire::Field& field : argument) {
    if (field.number == Name) result.name = field.text();
    if (field.number == Type) result.dtype = dtypeOfCode(field.integer());
    if (field.number == TypeAttribute || field.number == TypeListAttribute)
      result.typeAttribute += field.text();
    if (field.number == CountAttribute) result.countAttribute = field.text();
  }
  return result;
}

bool OpTable::addFunction(wire::Message signature, GraphId graph) {
  OpInfo info{.function = graph, .role = Role::Call};
  for (const wire::Field& field : signature) {
    if (field.number == OpOutputs) info.outputs.push_back(readArgument(field.message()));
  }
  return ops_.emplace(signature.text(OpName), std::move(info)).second;
}

const OpInfo& OpTable::find(std::string_view op) {
  const auto [entry, isNew] = ops_.try_emplace(op);
  OpInfo& info = entry->second;
  if (isNew) {
    info.schema = catalog_.find(op);
    info.role = roleOf(op);
    if (info.schema != nullptr) info.outputs = outputsOf(*info.schema);
  }
  return info;
}

GraphId OpTable::function(std::string_view name) const {
  const auto found = ops_.find(name);
  return found == ops_.end() ? noId : found->second.function;
}

}  // namespace opscope::tensorflow
