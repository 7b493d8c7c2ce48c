#include "formats/flatbuffer/flat_attributes.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace opscope {
namespace {

using Json = nlohmann::json;

// One item of "attributes" or "fields".
struct Field {
  explicit Field(const Json& item) : item(item), slot(item.at("slot")), type(item.at("type")) {
    vector = type.ends_with("[]");
    if (vector) type.resize(type.size() - 2);
  }

  bool isEnum() const { return item.contains("values"); }

  DType storage() const {
    if (type == "boolean") return DType::UInt8;
    if (type == "graph") return DType::Int32;
    const std::string name = item.value("storage", type);
    const DType stored = parseDType(name).value_or(DType::Unknown);
    if (!isReal(stored)) unsupported("the metadata gives a field the unknown type {}", name);
    return stored;
  }

  std::string enumName(int64_t number) const {
    const Json& values = item.at("values");
    std::string digits = std::to_string(number);
    if (values.is_object()) return values.value(digits, digits);
    if (number < 0 || number >= std::ssize(values)) return digits;
    return values[number];
  }

  const Json& item;
  int slot;
  std::string type;
  bool vector;
};

DType dtypeNamed(const std::string& name) { return parseDType(name).value_or(DType::Unknown); }

template <class Convert>
AttributeValue mapped(const Ints& numbers, const Convert& convert) {
  std::vector<decltype(convert(0))> values;
  values.reserve(numbers.size());
  for (const int64_t number : numbers) values.push_back(convert(number));
  return values;
}

class Decoder {
 public:
  explicit Decoder(std::span<const std::string> graphNames) : graphNames_(graphNames) {}

  void addFields(const FlatTable& table, const Json& items, const std::string& prefix) {
    for (const Json& item : items) {
      if (!item.contains("slot")) continue;
      const std::string name = prefix + item.at("name").get_ref<const std::string&>();
      try {
        addField(table, Field(item), name);
      } catch (const Error& error) {
        if (error.kind != ErrorKind::Malformed) throw;
        attributes.emplace_back(name, std::monostate());
      }
    }
  }

  std::vector<Attribute> attributes;

 private:
  void addField(const FlatTable& table, const Field& field, const std::string& name) {
    const bool scalar =
        !field.vector && field.type != "table" && field.type != "string" && field.type != "bytes";
    if (scalar) {
      attributes.emplace_back(name, scalarValue(table, field));
    } else if (!table.has(field.slot)) {
      return;
    } else if (field.type != "table") {
      attributes.emplace_back(name, vectorValue(table, field));
    } else if (!field.vector) {
      addFields(table.table(field.slot), field.item.at("fields"), name + ".");
    } else {
      int index = 0;
      for (const FlatTable& element : table.tables(field.slot)) {
        addFields(element, field.item.at("fields"), fmt::format("{}[{}].", name, index++));
      }
    }
  }

  GraphRef graphAt(int64_t index) const {
    if (index < 0 || index >= std::ssize(graphNames_)) return {noId, std::to_string(index)};
    return {static_cast<GraphId>(index), graphNames_[index]};
  }

  AttributeValue scalarValue(const FlatTable& table, const Field& field) const {
    const DType stored = field.storage();
    const Bytes bytes = table.inlineBytes(field.slot, elementSize(stored));
    const Json value = !bytes.empty() ? numberIn(bytes, stored) : field.item.value("default", Json(0));
    if (field.isEnum()) {
      std::string name = value.is_string() ? value.get<std::string>() : field.enumName(value);
      if (field.type == "type") return dtypeNamed(name);
      return name;
    }
    if (field.type == "graph") return graphAt(value);
    if (field.type == "boolean") return value.is_boolean() ? value.get<bool>() : value != 0;
    if (isFloat(stored)) return Tensor::scalar(stored, value).at(0);
    return value.get<int64_t>();
  }

  static Json numberIn(Bytes bytes, DType stored) {
    const Tensor number = Tensor::fromBytes(stored, {}, bytes);
    if (isFloat(stored)) return number.at(0);
    return number.toInts()[0];
  }

  AttributeValue vectorValue(const FlatTable& table, const Field& field) const {
    if (field.type == "bytes") {
      const Bytes bytes = table.bytes(field.slot);
      return Weight::inFile(DType::UInt8, {std::ssize(bytes)}, table.file(), bytes);
    }
    if (field.type == "string" && !field.vector) return table.string(field.slot);
    if (field.type == "string") return table.strings(field.slot);
    if (isFloat(field.storage())) return table.numbers(field.slot, field.storage());
    Ints numbers = table.ints(field.slot, field.type == "boolean" ? DType::Bool : field.storage());
    if (field.type == "graph") return mapped(numbers, [&](int64_t index) { return graphAt(index); });
    if (field.type == "type")
      return mapped(numbers, [&](int64_t n) { return dtypeNamed(field.enumName(n)); });
    if (field.isEnum()) return mapped(numbers, [&](int64_t n) { return field.enumName(n); });
    return numbers;
  }

  std::span<const std::string> graphNames_;
};

std::vector<int>& listFor(const Field& field, TableFields& lists) {
  if (field.type == "table" || field.type == "graph") return lists.leftOut;
  if (field.type == "string") return field.vector ? lists.stringVectors : lists.strings;
  if (field.type == "bytes") return lists.vectors8;
  if (!field.vector) return lists.numbers;
  switch (elementSize(field.storage())) {
    case 1: return lists.vectors8;
    case 2: return lists.vectors16;
    case 4: return lists.vectors32;
    default: return lists.vectors64;
  }
}

FlatSpec copyFields(const FlatTable& table, const Json& items,
                    const std::function<GraphId(GraphId)>& renumber) {
  std::vector<Field> fields;
  TableFields lists;
  for (const Json& item : items) {
    if (!item.contains("slot")) continue;
    const Field& field = fields.emplace_back(item);
    if (table.has(field.slot)) listFor(field, lists).push_back(field.slot);
  }
  FlatSpec copy = copyTable(table, lists);
  for (const Field& field : fields) {
    const auto copyInner = [&](const FlatTable& inner) {
      return copyFields(inner, field.item.at("fields"), renumber);
    };
    if (field.type == "graph" && !field.vector)
      copy.scalar(field.slot, renumber(table.scalar<GraphId>(field.slot)));
    if (!table.has(field.slot)) continue;
    if (field.type == "graph" && field.vector) {
      Ints graphs = table.ints(field.slot);
      for (int64_t& graph : graphs) graph = renumber(static_cast<GraphId>(graph));
      copy.ints(field.slot, graphs);
    }
    if (field.type == "table" && field.vector)
      copy.tables(field.slot, copyEach(table.tables(field.slot), copyInner));
    if (field.type == "table" && !field.vector) copy.table(field.slot, copyInner(table.table(field.slot)));
  }
  return copy;
}

}  // namespace

FlatSpec copyOptions(const FlatTable& options, const OpSchema* schema,
                     const std::function<GraphId(GraphId)>& renumber) {
  if (schema == nullptr || !schema->entry || !schema->entry->contains("attributes"))
    return copyTable(options, {});
  return copyFields(options, schema->entry->at("attributes"), renumber);
}

void setOption(FlatSpec& options, const OpSchema* schema, const std::string& name,
               const AttributeValue& value) {
  const Json items =
      schema != nullptr && schema->entry ? schema->entry->value("attributes", Json::array()) : Json::array();
  const auto item = std::find_if(items.begin(), items.end(), [&](const Json& one) {
    return one.at("name") == name && one.contains("slot");
  });
  if (item == items.end()) unsupported("the file has no field for the attribute '{}'", name);
  const Field field(*item);
  const std::string text = toString(value);
  if (const auto* words = std::get_if<std::string>(&value); words != nullptr && !field.isEnum())
    return void(options.string(field.slot, *words));
  std::vector<double> numbers;
  if (const auto* list = std::get_if<Ints>(&value)) numbers.assign(list->begin(), list->end());
  if (const auto* list = std::get_if<std::vector<double>>(&value)) numbers = *list;
  if (const auto* one = std::get_if<int64_t>(&value)) numbers = {static_cast<double>(*one)};
  if (const auto* one = std::get_if<double>(&value)) numbers = {*one};
  if (const auto* one = std::get_if<bool>(&value)) numbers = {*one ? 1.0 : 0.0};
  if (field.isEnum()) {
    const auto* words = std::get_if<std::string>(&value);
    for (const auto& entry : item->at("values").items()) {
      if (entry.value() == (words != nullptr ? *words : text)) numbers = {std::stod(entry.key())};
    }
    if (numbers.empty()) wrongUsage("'{}' takes one of {}", name, item->at("values").dump());
  }
  const Tensor stored = Tensor::fromDoubles(field.storage(), {std::ssize(numbers)}, numbers);
  if (!isFloat(stored.dtype()) && stored.toDoubles() != numbers)
    wrongUsage("{} does not fit '{}', which is {}", text, name, dtypeName(stored.dtype()));
  field.vector ? options.vector(field.slot, stored) : options.number(field.slot, stored);
}

std::vector<Attribute> decodeAttributes(const FlatTable& options, const OpSchema& schema,
                                        std::span<const std::string> graphNames) {
  Decoder decoder(graphNames);
  try {
    if (schema.entry->contains("attributes")) decoder.addFields(options, schema.entry->at("attributes"), "");
  } catch (const Json::exception& error) {
    malformed("the metadata of {} does not describe its fields: {}", schema.name, error.what());
  }
  return std::move(decoder.attributes);
}

}  // namespace opscope
