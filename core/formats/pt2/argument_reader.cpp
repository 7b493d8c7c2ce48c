#include "formats/pt2/argument_reader.h"

#include <cmath>

#include "base/text.h"

namespace opscope::pt2 {
namespace {

// JSON has no numbers for these.
double floatOf(const Json& number) {
  if (number == "Infinity") return HUGE_VAL;
  if (number == "-Infinity") return -HUGE_VAL;
  return number == "NaN" ? NAN : number.get<double>();
}

// One element of an argument, out of its wrappings.
struct ArgumentItem {
  const std::string* name = nullptr;
  AttributeValue literal;  // monostate for None, and for what has a name.
};

bool isListKind(const std::string& kind) { return kind.ends_with('s') && kind != "as_nested_tensors"; }

// `kind` is singular.
ArgumentItem itemOf(std::string_view kind, const Json& value, int depth = 0) {
  if (kind == "as_tensor") return {&textOf(value.at("name"))};
  if (kind == "as_name") return {&textOf(value)};
  if (kind == "as_int") return {nullptr, integerOf(value)};
  if (kind == "as_float") return {nullptr, floatOf(value)};
  if (kind == "as_bool") return {nullptr, value.get<bool>()};
  if (kind == "as_string") return {nullptr, textOf(value)};
  if (kind == "as_scalar_type") return {nullptr, dtypeOfCode(integerOf(value))};
  if (kind == "as_device") return {nullptr, textOf(value.at("type"))};
  if (kind == "as_layout" || kind == "as_memory_format") return {nullptr, integerOf(value)};
  if (kind == "as_none") return {};
  if (depth == 0 && (kind.starts_with("as_sym_") || kind == "as_optional_tensor")) {
    const Choice inner = choiceOf(value);
    return itemOf(inner.kind, inner.value, depth + 1);
  }
  // No rule takes such a text for a number or a tensor, so the node is refused.
  return {nullptr, fmt::format("({})", kind)};
}

std::vector<ArgumentItem> itemsOf(const Choice& choice) {
  if (!isListKind(choice.kind)) return {itemOf(choice.kind, choice.value)};
  std::vector<ArgumentItem> items;
  const std::string kind = choice.kind.substr(0, choice.kind.size() - 1);
  for (const Json& value : listOf(choice.value)) items.push_back(itemOf(kind, value));
  return items;
}

std::optional<Tensor> asTensor(const AttributeValue& literal) {
  if (const auto* integer = std::get_if<int64_t>(&literal))
    return Tensor::fromInts(DType::Int64, {}, {*integer});
  if (const auto* number = std::get_if<double>(&literal)) return Tensor::scalar(DType::Float64, *number);
  if (const auto* flag = std::get_if<bool>(&literal)) return Tensor::scalar(DType::Bool, *flag ? 1 : 0);
  return std::nullopt;
}

AttributeValue literalList(const std::vector<ArgumentItem>& items) {
  Ints integers;
  std::vector<double> numbers;
  std::vector<std::string> texts;
  for (const ArgumentItem& item : items) {
    if (const auto* integer = std::get_if<int64_t>(&item.literal)) integers.push_back(*integer);
    if (const auto* flag = std::get_if<bool>(&item.literal)) integers.push_back(*flag ? 1 : 0);
    if (const auto* number = std::get_if<double>(&item.literal)) numbers.push_back(*number);
    if (const auto* text = std::get_if<std::string>(&item.literal)) texts.push_back(*text);
  }
  if (integers.size() == items.size()) return integers;
  return numbers.size() == items.size() ? AttributeValue(numbers) : AttributeValue(texts);
}

Shape partlyComputedSizes(const ArgumentContext& context, const std::vector<ArgumentItem>& items) {
  Dims sizes;
  for (const ArgumentItem& item : items) {
    const auto* literal = std::get_if<int64_t>(&item.literal);
    if (literal == nullptr && item.name == nullptr) malformed("a list of sizes holds something else");
    sizes.push_back(literal != nullptr ? *literal : context.sizeNamed(*item.name));
  }
  return sizes;
}

}  // namespace

void readArgument(ArgumentContext& context, Node& node, const std::string& name, const Json& argument,
                  bool asOperands) {
  const Choice choice = choiceOf(argument);
  if (choice.kind == "as_none") return;
  if (choice.kind == "as_graph") {
    node.attributes.emplace_back(name, context.readBody(choice.value));
    return;
  }
  const std::vector<ArgumentItem> items = itemsOf(choice);
  const bool isList = isListKind(choice.kind);
  const bool hasName =
      std::ranges::any_of(items, [](const ArgumentItem& item) { return item.name != nullptr; });
  const bool isSizes = choice.kind == "as_sym_ints" && !asOperands;
  if (!hasName && !asOperands && !choice.kind.ends_with("tensors")) {
    node.attributes.emplace_back(name, isList ? literalList(items) : items[0].literal);
    return;
  }
  if (isSizes) node.attributes.emplace_back(name, partlyComputedSizes(context, items));
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].name == nullptr && isSizes) continue;
    const std::optional<Tensor> literal = asTensor(items[i].literal);
    const ValueId unnamed = literal ? context.addLiteral(*literal) : noId;
    node.inputs.push_back(items[i].name != nullptr ? context.valueNamed(*items[i].name) : unnamed);
    node.inputNames.push_back(isList ? fmt::format("{}[{}]", name, i) : name);
  }
}

std::vector<const std::string*> namesIn(const Json& argument) {
  std::vector<const std::string*> names;
  for (const ArgumentItem& item : itemsOf(choiceOf(argument))) names.push_back(item.name);
  return names;
}

std::optional<Tensor> literalIn(const Json& argument) {
  const Choice choice = choiceOf(argument);
  return isListKind(choice.kind) ? std::nullopt : asTensor(itemOf(choice.kind, choice.value).literal);
}

}  // namespace opscope::pt2
