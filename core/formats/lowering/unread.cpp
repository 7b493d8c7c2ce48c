#include "formats/lowering/unread.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "model/catalog.h"

namespace opscope {
namespace {

constexpr size_t inlinePositions = 64;

// As float32, which is all that a file keeps of a default such as 1e-5.
std::optional<float> asOneNumber(const AttributeValue& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1.0F : 0.0F;
  if (const auto* integer = std::get_if<int64_t>(&value)) return static_cast<float>(*integer);
  if (const auto* number = std::get_if<double>(&value)) return static_cast<float>(*number);
  return std::nullopt;
}

// For texts and lists.
template <class T>
bool holdsDefault(const AttributeValue& value, const AttributeValue* byDefault) {
  const T* given = std::get_if<T>(&value);
  const T* usual = std::get_if<T>(byDefault);
  return given != nullptr && (usual != nullptr ? *given == *usual : given->empty());
}

}  // namespace

void Positions::add(size_t position) {
  if (position < inlinePositions) {
    first_ |= uint64_t{1} << position;
    return;
  }
  if (position >= later_.size()) later_.resize(position + 1);
  later_[position] = true;
}

bool Positions::contains(size_t position) const {
  if (position < inlinePositions) return ((first_ >> position) & 1) != 0;
  return position < later_.size() && later_[position];
}

bool isAmong(const Node& node, const Attribute& attribute, std::span<const std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) {
    if (!name.ends_with(attribute.name)) return false;
    name.remove_suffix(attribute.name.size());
    return name.empty() || (name.ends_with('.') && name.substr(0, name.size() - 1) == node.op);
  });
}

bool isDefault(const Attribute& attribute, const OpSchema* schema) {
  const AttributeSchema* known = schema != nullptr ? schema->attribute(attribute.name) : nullptr;
  const AttributeValue* byDefault = known != nullptr ? &known->defaultValue : nullptr;
  const AttributeValue& value = attribute.value;
  if (const std::optional<float> number = asOneNumber(value))
    return *number == (byDefault != nullptr ? asOneNumber(*byDefault).value_or(0) : 0);
  if (const auto* type = std::get_if<DType>(byDefault))
    return std::holds_alternative<DType>(value) && std::get<DType>(value) == *type;
  return holdsDefault<std::string>(value, byDefault) || holdsDefault<Ints>(value, byDefault) ||
         holdsDefault<std::vector<double>>(value, byDefault) ||
         holdsDefault<std::vector<std::string>>(value, byDefault);
}

std::string firstUnread(const Node& node, const NodeReads& reads, AttributeTest hasNoEffect) {
  const size_t inputCount = node.inputs.size() - node.capturedInputs;
  for (size_t i = 0; i < inputCount; ++i) {
    if (node.inputs[i] == noId || reads.inputs.contains(i)) continue;
    const std::string name = node.inputName(i);
    return name == std::to_string(i) ? "input " + name : fmt::format("input {} ({})", i, inQuotes(name));
  }
  for (size_t i = 0; i < node.attributes.size(); ++i) {
    const Attribute& attribute = node.attributes[i];
    if (reads.attributes.contains(i) || attribute.name.starts_with('_') || isDefault(attribute, node.schema))
      continue;
    if (hasNoEffect == nullptr || !hasNoEffect(node, attribute))
      return "the attribute " + inQuotes(attribute.name);
  }
  return "";
}

}  // namespace opscope
