#include "formats/mindir/primitives.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "formats/mindir/fields.h"
#include "formats/mslite/node_reader.h"
#include "model/catalog.h"

namespace opscope::mindir {
namespace {

// Notes that the compiler and the converter leave for themselves, and copies of other attributes.
bool isBookkeeping(std::string_view name) {
  static const std::set<std::string_view> names = {"input_names",
                                                   "output_names",
                                                   "side_effect_mem",
                                                   "side_effect_propagate",
                                                   "side_effect_hidden",
                                                   "cust_aicpu",
                                                   "primitive_target",
                                                   "primitive_function",
                                                   "op_adaptation_processed",
                                                   "in_strategy",
                                                   "out_strategy",
                                                   "infer_done",
                                                   "is_load",
                                                   "outputs_format",
                                                   "OriginalFormat",
                                                   "fmk_type",
                                                   "original_op_name",
                                                   "is_depth_wise",
                                                   "transpose_x1",
                                                   "transpose_x2",
                                                   "adj_x1",
                                                   "adj_x2",
                                                   "inputNums",
                                                   "num_split",
                                                   "dimension",
                                                   "SrcT",
                                                   "recompute",
                                                   "gen_strategy",
                                                   "side_effect_backprop_mem",
                                                   "is_original_pad_mode"};
  return names.contains(name);
}

std::optional<std::string> enumName(const OpSchema* schema, const std::string& attribute, int64_t number) {
  if (schema == nullptr || !schema->entry->contains("enums")) return std::nullopt;
  const nlohmann::json& enums = schema->entry->at("enums");
  const std::string digits = std::to_string(number);
  return enums.contains(attribute) ? std::optional(enums.at(attribute).value(digits, digits)) : std::nullopt;
}

// Where the converter has passed one of MindSpore's nodes on as it was, Lite's op of that name is another.
bool staysMindSpores(const Node& node, const std::vector<wire::Message>& attributes) {
  static const std::map<std::string, std::string_view> marks = {{"Cast", "DstT"},
                                                                {"Log", "base"},
                                                                {"Tril", "diagonal"},
                                                                {"Triu", "diagonal"},
                                                                {"Conv2DBackpropInputFusion", "stride"}};
  const auto mark = marks.find(node.op);
  return mark != marks.end() && std::ranges::any_of(attributes, [&](const wire::Message& attribute) {
           return attribute.text(attribute_field::name) == mark->second;
         });
}

}  // namespace

void addAttribute(Node& node, const std::string& name, const Term& value) {
  if (value.kind == Term::Kind::None) return;
  const auto isRow = [](const Term& item) { return item.kind == Term::Kind::Tuple; };
  if (value.depth == 2 && std::ranges::all_of(value.items(), isRow)) {
    for (size_t i = 0; i < value.items().size(); ++i)
      node.attributes.emplace_back(fmt::format("{}.{}", name, i), asAttribute(value.items()[i]));
    return;
  }
  AttributeValue held = asAttribute(value);
  if (value.kind == Term::Kind::Stored && value.info->weight) held = *value.info->weight;
  if (const auto* number = std::get_if<int64_t>(&held)) {
    if (auto word = enumName(node.schema, name, *number)) held = std::move(*word);
  }
  node.attributes.emplace_back(name, std::move(held));
}

Primitive readPrimitive(const wire::Message& primitive, const Model& model, bool isFromLite) {
  constexpr int64_t bytesPerArgument = 32;
  Primitive result{.cost = std::ssize(primitive.bytes()) / bytesPerArgument};
  Node& node = result.node;
  node.op = primitive.text(primitive_field::op);
  const std::vector<wire::Message> attributes = primitive.messages(primitive_field::attributes);
  if (isFromLite && model.catalog->find(node.op, liteDomain) != nullptr && !staysMindSpores(node, attributes))
    node.domain = liteDomain;
  node.schema = model.catalog->find(node.op, node.domain);
  for (const wire::Message& attribute : attributes) {
    const std::string name(attribute.text(attribute_field::name));
    const Term value = readConstant(attribute, name, model);
    if (name == "side_effect_mem") result.touchesMemory = attribute.integer(attribute_field::integer) != 0;
    const bool isUnquantized = name == "quant_type" && attribute.integer(attribute_field::integer) == 0;
    if (!isBookkeeping(name) && !isUnquantized) addAttribute(node, name, value);
  }
  // The file has them in the order of a hash table.
  std::ranges::stable_sort(node.attributes, {}, [](const Attribute& attribute) {
    return std::string_view(attribute.name).substr(0, attribute.name.find('.'));
  });
  if (node.domain == liteDomain) {
    node.version = mslite::newOperatorSet;
    node.fusedActivation = mslite::fusedActivationOf(node);
  }
  return result;
}

}  // namespace opscope::mindir
