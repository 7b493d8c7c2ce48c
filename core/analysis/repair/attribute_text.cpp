#include "analysis/repair/attribute_text.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "model/catalog.h"

namespace opscope {
namespace {

// Any value of the attribute's type.
AttributeValue exampleFor(const Node& node, const std::string& name) {
  if (const AttributeValue* present = node.attribute(name)) return *present;
  const AttributeSchema* schema = node.schema != nullptr ? node.schema->attribute(name) : nullptr;
  if (schema == nullptr) {
    std::vector<std::string> known;
    for (const AttributeSchema& other :
         node.schema != nullptr ? node.schema->attributes : std::vector<AttributeSchema>())
      known.push_back(other.name);
    wrongUsage("it has no attribute {}{}{}", inQuotes(name), known.empty() ? "" : "; its op has ",
               joined(known, ", "));
  }
  const bool isList = schema->type.ends_with("[]");
  if (schema->type.starts_with("int") || schema->type.starts_with("uint"))
    return isList ? AttributeValue(Ints()) : int64_t{0};
  if (schema->type.starts_with("float")) return isList ? AttributeValue(std::vector<double>()) : 0.0;
  if (schema->type == "string") return std::string();
  return schema->type == "type" ? AttributeValue(DType::Float32) : schema->defaultValue;
}

}  // namespace

AttributeValue parseAttribute(const Node& node, const std::string& name, const std::string& text) {
  using Json = nlohmann::json;
  const AttributeValue example = exampleFor(node, name);
  if (std::holds_alternative<std::string>(example)) return text;
  const auto refuse = [&](const char* kind) -> AttributeValue {
    wrongUsage("{} takes {}, not {}", inQuotes(name), kind, inQuotes(text));
  };
  if (std::holds_alternative<DType>(example))
    return parseDType(text) ? AttributeValue(*parseDType(text)) : refuse("a type such as float32");
  const Json list = Json::parse(text.starts_with('[') ? text : '[' + lowerCase(text) + ']', nullptr, false);
  const auto all = [&](bool (Json::*is)() const noexcept) {
    return list.is_array() && std::all_of(list.begin(), list.end(), std::mem_fn(is));
  };
  const bool isOne = list.is_array() && list.size() == 1;
  if (std::holds_alternative<Ints>(example))
    return all(&Json::is_number_integer) ? AttributeValue(list.get<Ints>()) : refuse("whole numbers");
  if (std::holds_alternative<std::vector<double>>(example))
    return all(&Json::is_number) ? AttributeValue(list.get<std::vector<double>>()) : refuse("numbers");
  if (std::holds_alternative<int64_t>(example))
    return isOne && list[0].is_number_integer() ? AttributeValue(list[0].get<int64_t>())
                                                : refuse("a whole number");
  if (std::holds_alternative<double>(example))
    return isOne && list[0].is_number() ? AttributeValue(list[0].get<double>()) : refuse("a number");
  if (std::holds_alternative<bool>(example))
    return isOne && list[0].is_boolean() ? AttributeValue(list[0].get<bool>()) : refuse("true or false");
  unsupported("only numbers, texts, types and lists of numbers can be set, and {} is none of these",
              inQuotes(name));
}

}  // namespace opscope
