#include "formats/onnx/functions.h"

#include <algorithm>

#include "formats/onnx/fields.h"

namespace opscope::onnx {

std::string domainName(std::string_view written) { return written == "ai.onnx" ? "" : std::string(written); }

void readOpsets(const wire::Message& owner, uint32_t field, Opsets& opsets) {
  for (const wire::Field& entry : owner) {
    if (entry.number != field) continue;
    const wire::Message opset = entry.message();
    const int64_t version = std::clamp<int64_t>(opset.integer(OpsetField::Version), 0, INT32_MAX);
    opsets[domainName(opset.text(OpsetField::Domain))] = static_cast<int32_t>(version);
  }
}

void FunctionLibrary::add(const wire::Message& function) {
  Function& added = functions_.emplace_back(Function{function});
  for (const wire::Field& field : function) {
    if (field.number == FunctionField::Input) ++added.inputCount;
    if (field.number == FunctionField::Attribute)
      added.attributes.emplace_back(field.text(), wire::Message());
    if (field.number == FunctionField::AttributeWithDefault) {
      added.attributes.emplace_back(field.message().text(AttributeField::Name), field.message());
    }
  }
  byName_[{domainName(function.text(FunctionField::Domain)), function.text(FunctionField::Name),
           function.text(FunctionField::Overload)}] = &added;
}

GraphId FunctionLibrary::instantiate(const Node& node, std::string_view overload,
                                     const AttributeBindings& attributes) {
  const auto found = byName_.find({node.domain, node.op, overload});
  if (found == byName_.end()) return noId;
  std::vector<bool> givenInputs;
  for (const ValueId input : node.inputs) givenInputs.push_back(input != noId);
  return instantiate(*found->second, attributes, std::move(givenInputs));
}

GraphId FunctionLibrary::instantiate(Function& function, const AttributeBindings& attributes,
                                     std::vector<bool> givenInputs) {
  AttributeBindings bound;
  std::vector<std::string_view> encodedValues;
  for (const auto& [name, byDefault] : function.attributes) {
    const auto given = attributes.find(name);
    const wire::Message value = given != attributes.end() ? given->second : byDefault;
    if (!value.bytes().empty()) bound[name] = value;
    encodedValues.push_back(asText(value.bytes()));
  }
  const auto next = static_cast<GraphId>(model_.graphs.size());
  const auto [instance, isNew] = function.instances.try_emplace({encodedValues, givenInputs}, next);
  if (isNew) {
    model_.graphs.emplace_back();
    unread_.push_back({next, function.message, std::move(bound), std::move(givenInputs)});
  }
  return instance->second;
}

std::optional<FunctionInstance> FunctionLibrary::takeNext() {
  while (unread_.empty() && nextUncalled_ < functions_.size()) {
    Function& function = functions_[nextUncalled_++];
    if (function.instances.empty()) instantiate(function, {}, std::vector(function.inputCount, true));
  }
  if (unread_.empty()) return std::nullopt;
  FunctionInstance next = std::move(unread_.front());
  unread_.pop_front();
  return next;
}

}  // namespace opscope::onnx
