#include "formats/tensorflow/attributes.h"

#include <algorithm>

#include "formats/tensorflow/graph_fields.h"
#include "formats/tensorflow/tensor_proto.h"
#include "model/catalog.h"

namespace opscope::tensorflow {
namespace {

GraphRef functionName(const wire::Field& field) { return {.name = std::string(field.message().text(1))}; }

uint32_t listedKind(wire::Message list, std::string_view type) {
  for (const wire::Field& field : list) {
    if (field.number >= TextValue && field.number <= ListedFunctionValue) return field.number;
  }
  if (type == "string[]") return TextValue;
  if (type == "float32[]") return FloatValue;
  if (type == "type[]") return TypeValue;
  if (type == "shape[]") return ShapeValue;
  return type == "function[]" ? ListedFunctionValue : IntegerValue;
}

AttributeValue readList(wire::Message list, std::string_view type) {
  const uint32_t kind = listedKind(list, type);
  Ints integers;
  std::vector<float> floats;
  std::vector<std::string> texts;
  std::vector<Shape> shapes;
  std::vector<GraphRef> functions;
  for (const wire::Field& field : list) {
    if (field.number != kind) continue;
    if (kind == IntegerValue || kind == BoolValue || kind == TypeValue) field.appendTo(integers);
    if (kind == FloatValue) field.appendTo(floats);
    if (kind == TextValue) texts.push_back(field.string());
    if (kind == ShapeValue) shapes.push_back(readShape(field.message()));
    if (kind == ListedFunctionValue) functions.push_back(functionName(field));
  }
  switch (kind) {
    case TextValue: return texts;
    case FloatValue: return std::vector<double>(floats.begin(), floats.end());
    case ShapeValue: return shapes;
    case ListedFunctionValue: return functions;
    case TensorValue: return {};
    case TypeValue: {
      std::vector<DType> types(integers.size());
      std::transform(integers.begin(), integers.end(), types.begin(), dtypeOfCode);
      return types;
    }
    default: return integers;
  }
}

}  // namespace

Entry::Entry(const wire::Field& field) {
  for (const wire::Field& part : field.message()) {
    if (part.number == 1) key = part.text();
    if (part.number == 2) value = part.message();
  }
}

std::map<std::string_view, wire::Message> mapAt(wire::Message message, uint32_t number) {
  std::map<std::string_view, wire::Message> entries;
  for (const wire::Field& field : message) {
    if (field.number != number) continue;
    const Entry entry(field);
    entries[entry.key] = entry.value;
  }
  return entries;
}

AttributeValue readAttribute(const FilePtr& file, wire::Message value, std::string_view type) {
  for (const wire::Field& field : value) {
    switch (field.number) {
      case ListValue: return readList(field.message(), type);
      case TextValue: return field.string();
      case IntegerValue: return field.integer();
      case FloatValue: return double{field.float32()};
      case BoolValue: return field.flag();
      case TypeValue: return dtypeOfCode(field.integer());
      case ShapeValue: return readShape(field.message());
      case TensorValue: return readTensor(file, field.message());
      case FunctionValue: return functionName(field);
      default: break;
    }
  }
  // Early versions of TensorFlow wrote an empty list as no value at all.
  return value.bytes().empty() && type.ends_with("[]") ? readList({}, type) : AttributeValue();
}

std::vector<Attribute> readAttributes(const FilePtr& file, const std::vector<Entry>& entries,
                                      const OpSchema* schema) {
  struct Ranked {
    const AttributeSchema* schema;
    const Entry* entry;
  };
  std::vector<Ranked> ranked;
  ranked.reserve(entries.size());
  for (const Entry& entry : entries) {
    ranked.push_back({schema != nullptr ? schema->attribute(entry.key) : nullptr, &entry});
  }
  // Of a key that repeats, the last entry counts, so it is put first.
  std::sort(ranked.begin(), ranked.end(), [](const Ranked& a, const Ranked& b) {
    if (a.schema != b.schema) return b.schema == nullptr || (a.schema != nullptr && a.schema < b.schema);
    return a.entry->key != b.entry->key ? a.entry->key < b.entry->key : a.entry > b.entry;
  });
  std::vector<Attribute> attributes;
  attributes.reserve(ranked.size());
  for (const auto& [known, entry] : ranked) {
    if (!attributes.empty() && attributes.back().name == entry->key) continue;
    const std::string_view type = known != nullptr ? known->type : std::string_view();
    attributes.emplace_back(std::string(entry->key), readAttribute(file, entry->value, type));
  }
  return attributes;
}

}  // namespace opscope::tensorflow
