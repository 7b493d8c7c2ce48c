#include "formats/mslite/node_reader.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "formats/flatbuffer/flat_attributes.h"
#include "formats/mslite/fields.h"

namespace opscope::mslite {
namespace {

// FlattenGrad, Assign and Depend were later put into the middle of the list.
size_t numberInRelease07(size_t number) {
  return number - (number >= 123 ? 1 : 0) - (number >= 133 ? 1 : 0) - (number >= 145 ? 1 : 0);
}

std::vector<ValueId> indicesAt(const FlatTable& table, int slot) {
  const Ints indices = table.ints(slot);
  return {indices.begin(), indices.end()};
}

// Gives attributes the meaning that they had for the release that wrote them.
void modernize(Node& node, const Dialect& dialect) {
  if (node.op == "MatMul" && dialect.beforeVersionField) {
    // The two transposition flags came first.
    node.attributes[2].value = node.attributes[1].value;
    node.attributes[1].value = node.attributes[0].value;
    node.attributes.erase(node.attributes.begin());
  }
  if (node.op == "TopKFusion" && dialect.release < Release{1, 6}) {
    for (Attribute& attribute : node.attributes) {
      if (attribute.name == "axis") attribute.value = int64_t{-1};
    }
  }
}

}  // namespace

NodeReader::NodeReader(const Catalog& catalog, const Dialect& dialect) : dialect_(dialect) {
  for (const OpSchema& op : catalog.ops()) {
    if (op.version != dialect.operatorSet || !op.entry) continue;
    for (const size_t number : op.entry->value("ids", std::vector<size_t>())) {
      if (!dialect.beforeVersionField) {
        ops_.at(number) = &op;
      } else if (numberInRelease07(number) != numberInRelease07(number - 1)) {
        ops_.at(numberInRelease07(number)) = &op;
      }
    }
  }
}

Node NodeReader::read(const FlatTable& table) const {
  const FlatTable primitive = table.table(node_field::primitive);
  const auto number = primitive.scalar<uint8_t>(primitive_field::number);
  Node node;
  node.name = table.string(node_field::name);
  node.version = dialect_.operatorSet;
  node.inputs = indicesAt(table, node_field::inputs);
  node.outputs = indicesAt(table, node_field::outputs);
  const OpSchema* schema = ops_[number];
  if (schema == nullptr) {
    node.op = fmt::format("Unknown{}", number);
    return node;
  }
  node.op = schema->name;
  node.attributes = decodeAttributes(primitive.table(primitive_field::options), *schema);
  modernize(node, dialect_);
  node.fusedActivation = fusedActivationOf(node);
  return node;
}

std::string fusedActivationOf(const Node& node) {
  if (node.op.starts_with("Activation")) return "";
  const auto* kind = std::get_if<std::string>(
      node.attribute(node.version == newOperatorSet ? "activation_type" : "activationType"));
  if (kind == nullptr || *kind == "NO_ACTIVATION") return "";
  std::string title = lowerCase(*kind);
  for (size_t i = 0; i < title.size(); ++i) {
    if (i == 0 || title[i - 1] == '_') title[i] = (*kind)[i];
  }
  std::erase(title, '_');
  return title;
}

bool looksLikeNode(const FlatTable& table) {
  return table.table(node_field::primitive).scalar<uint8_t>(primitive_field::number) != 0 &&
         !table.bytes(node_field::outputs, sizeof(uint32_t)).empty();
}

}  // namespace opscope::mslite
