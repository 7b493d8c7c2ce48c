#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/catalog.h"
#include "window/models/origin_properties.h"
#include "window/models/property_table.h"

namespace opscope::gui {
namespace {

using Facts = std::vector<std::pair<std::string, std::string>>;

Facts attributesOf(const Node& node) {
  Facts facts;
  for (const Attribute& attribute : node.attributes) {
    if (!attribute.name.starts_with('_')) facts.emplace_back(attribute.name, toString(attribute.value, 256));
  }
  if (!node.fusedActivation.empty()) facts.emplace_back("fused activation", node.fusedActivation);
  for (const AttributeSchema& schema :
       node.schema != nullptr ? node.schema->attributes : std::vector<AttributeSchema>()) {
    if (schema.visible && node.attribute(schema.name) == nullptr &&
        !std::holds_alternative<std::monostate>(schema.defaultValue))
      facts.emplace_back(schema.name, toString(schema.defaultValue));
  }
  return facts;
}

Facts tensorsOf(const Document& document, const NodeRef& ref) {
  const Node& node = nodeAt(*document.model, ref);
  Facts facts;
  for (const auto& [side, values] : {std::pair("input", &node.inputs), std::pair("output", &node.outputs)}) {
    for (size_t i = 0; i < values->size(); ++i) {
      if ((*values)[i] == noId) continue;
      const TensorRef tensor{ref.scope, (*values)[i]};
      const Quantization& quantization = valueAt(*document.model, tensor).quantization;
      facts.emplace_back(
          fmt::format("{} {}", side, i),
          document.typeOf(tensor).toString() + (quantization.empty() ? "" : " " + quantization.toString()));
    }
  }
  return facts;
}

// Formats spell one thing as "strides" and "stride", or "pads" and "padding".
std::string stemOf(const std::string& name) {
  std::string stem = lowerCase(name);
  std::erase(stem, '_');
  if (stem.ends_with('s')) stem.pop_back();
  return stem == "pad" ? "padding" : stem;
}

// Across formats, what only one has is no difference.
std::vector<PropertyTable::Row> aligned(const Facts& a, Facts b, bool shareFormat) {
  std::vector<PropertyTable::Row> rows;
  for (const auto& fact : a) {
    auto partner = std::ranges::find(b, fact.first, &Facts::value_type::first);
    if (partner == b.end())
      partner = std::ranges::find_if(
          b, [&](const auto& other) { return stemOf(other.first) == stemOf(fact.first); });
    const bool isPaired = partner != b.end();
    rows.push_back({.label = fact.first,
                    .value = fact.second,
                    .other = isPaired ? partner->second : "–",
                    .differs = isPaired ? partner->second != fact.second : shareFormat});
    if (isPaired) b.erase(partner);
  }
  for (const auto& [name, value] : b)
    rows.push_back({.label = name, .value = "–", .other = value, .differs = shareFormat});
  return rows;
}

}  // namespace

PropertyTable comparedProperties(const Document& a, const NodeRef& inA, const Document& b,
                                 const NodeRef& inB) {
  const Node &nodeA = nodeAt(*a.model, inA), &nodeB = nodeAt(*b.model, inB);
  const bool shareFormat = a.model->formatId == b.model->formatId;
  PropertyTable table{
      .title = nodeA.op == nodeB.op ? nodeA.op : nodeA.op + " and " + nodeB.op,
      .name = a.nameOf(inA) == b.nameOf(inB) ? a.nameOf(inA) : a.nameOf(inA) + " and " + b.nameOf(inB)};
  table.add("Attributes, left and right", aligned(attributesOf(nodeA), attributesOf(nodeB), shareFormat));
  table.add("Tensors", aligned(tensorsOf(a, inA), tensorsOf(b, inB), shareFormat));
  const auto unlinked = [](std::vector<PropertyTable::Row> rows) {
    for (PropertyTable::Row& row : rows) row.link = {};
    return rows;
  };
  table.add("Origin on the left", originRows(a, inA));
  table.add("Origin on the right", unlinked(originRows(b, inB)));
  return table;
}

}  // namespace opscope::gui
