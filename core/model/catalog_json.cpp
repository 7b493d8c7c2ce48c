#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "model/catalog.h"

// Reads Netron-style metadata.
namespace opscope {
namespace {

using Json = nlohmann::json;

const Json& listAt(const Json& object, const char* key) {
  static const Json empty = Json::array();
  const auto found = object.find(key);
  return found == object.end() ? empty : *found;
}

AttributeValue readListDefault(const Json& list, const std::string& type) {
  const auto all = [&](bool (Json::*test)() const noexcept) {
    return std::all_of(list.begin(), list.end(), [&](const Json& item) { return (item.*test)(); });
  };
  if (type.starts_with("float") && all(&Json::is_number)) return list.get<std::vector<double>>();
  if (type != "string[]" && all(&Json::is_number_integer)) return list.get<Ints>();
  if (all(&Json::is_string)) return list.get<std::vector<std::string>>();
  if (all(&Json::is_number)) return list.get<std::vector<double>>();
  return {};
}

AttributeValue readDefault(const Json& value, const std::string& type) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer() && !type.starts_with("float")) return value.get<int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_array()) return readListDefault(value, type);
  if (!value.is_string()) return {};
  const auto& text = value.get_ref<const std::string&>();
  if (type == "type") return parseDType(text).value_or(DType::Unknown);
  // JSON has no numbers for these.
  if (type.starts_with("float") && (text == "inf" || text == "-inf" || text == "nan")) return std::stod(text);
  return text;
}

std::vector<ArgumentSchema> readArguments(const Json& list) {
  std::vector<ArgumentSchema> arguments;
  for (const Json& item : list) {
    const std::string option = item.value("option", "");
    arguments.push_back({.name = item.value("name", std::to_string(arguments.size())),
                         .description = item.value("description", ""),
                         .list = item.value("list", false) || option == "variadic",
                         .optional = item.value("optional", false) || option == "optional"});
  }
  return arguments;
}

AttributeSchema readAttribute(const Json& item) {
  AttributeSchema attribute{.name = item.at("name"),
                            .type = item.value("type", ""),
                            .description = item.value("description", ""),
                            .visible = item.value("visible", true)};
  if (const auto found = item.find("default"); found != item.end()) {
    attribute.defaultValue = readDefault(*found, attribute.type);
  }
  return attribute;
}

int32_t readVersion(const Json& entry) {
  // A text, such as TOSA's "1.0", is a release and no operator set.
  if (entry.contains("version") && entry["version"].is_string()) return 0;
  const double version = entry.value("version", 0.0);
  if (version < INT32_MIN || version > INT32_MAX)
    malformed("an op has the version {}, which is out of range", version);
  return static_cast<int32_t>(version);
}

OpSchema readOp(const std::shared_ptr<const Json>& document, const Json& entry) {
  OpSchema op{.name = entry.at("name"),
              .domain = entry.value("module", ""),
              .version = readVersion(entry),
              .category = entry.value("category", ""),
              .description = entry.value("description", entry.value("summary", "")),
              .inputs = readArguments(listAt(entry, "inputs")),
              .outputs = readArguments(listAt(entry, "outputs")),
              .entry = {document, &entry}};
  if (op.domain == "ai.onnx") op.domain.clear();  // Models write the default domain as the empty string.
  for (const Json& item : listAt(entry, "attributes")) {
    if (item.contains("name")) op.attributes.push_back(readAttribute(item));
  }
  return op;
}

}  // namespace

Catalog Catalog::fromFile(const std::string& path) {
  return withContext(path, [&] {
    const FilePtr file = MappedFile::open(path);
    std::vector<OpSchema> ops;
    try {
      const auto document = std::make_shared<const Json>(Json::parse(asText(file->bytes())));
      if (!document->is_array()) malformed("op metadata must be a JSON list with one object for each op");
      ops.reserve(document->size());
      for (const Json& entry : *document) ops.push_back(readOp(document, entry));
    } catch (const Json::parse_error& error) {
      malformed("it is not valid JSON: {}", error.what());
    } catch (const Json::exception& error) {
      malformed("entry {} is not op metadata: {}", ops.size() + 1, error.what());
    }
    return Catalog(std::move(ops));
  });
}

}  // namespace opscope
