#include "formats/keras/config.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/catalog.h"

namespace opscope::keras {
namespace {

constexpr size_t largestConfig = size_t{256} << 20;
constexpr int deepestConfig = 3 * limits::nestingDepth;  // A model inside another is three levels down.
constexpr const char* nonFiniteKey = "__float__";

std::optional<double> numberOf(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  const std::string name = textField(value, nonFiniteKey);
  return name.empty() ? std::nullopt : std::optional(std::strtod(name.c_str(), nullptr));
}

struct NestedNumbers {
  Ints shape;
  std::vector<double> reals;
  Ints integers;
  size_t flagCount = 0;

  bool add(const Json& wrapped, size_t depth) {
    const Json& value = untupled(wrapped);
    if (value.is_array()) {
      if (depth == shape.size() && reals.empty()) shape.push_back(std::ssize(value));
      return depth < shape.size() && shape[depth] == std::ssize(value) &&
             std::ranges::all_of(itemsOf(value), [&](const Json& item) { return add(item, depth + 1); });
    }
    const std::optional<double> number = numberOf(value);
    if (!number || depth != shape.size()) return false;
    reals.push_back(*number);
    if (value.is_number_integer()) integers.push_back(value.get<int64_t>());
    flagCount += value.is_boolean() ? 1 : 0;
    return true;
  }
};

// A subscript in Python's own words: "1:", "...", "None".
std::optional<std::string> subscriptOf(const Json& item) {
  const std::string kind = textField(item, "class_name");
  if (kind == "__ellipsis__") return "...";
  if (item.is_null()) return "None";
  if (item.is_number_integer()) return item.dump();
  const Json& slice = kind == "__slice__" ? field(item, "config") : item;
  if (!slice.is_object() || !slice.contains("stop")) return std::nullopt;
  const auto part = [&](const char* key) { return field(slice, key).is_null() ? "" : slice[key].dump(); };
  return part("start") + ":" + part("stop") + (part("step").empty() ? "" : ":") + part("step");
}

AttributeValue subscriptsOf(const Json& key) {
  std::vector<std::string> subscripts;
  for (const Json& item : key.is_array() ? key : Json::array({key})) {
    const std::optional<std::string> subscript = subscriptOf(item);
    if (!subscript) return {};
    subscripts.push_back(*subscript);
  }
  return subscripts;
}

AttributeValue plainValueOf(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_string()) return value.get<std::string>();
  if (const std::optional<Tensor> constant = constantOf(value)) {
    const bool isWhole = !isFloat(constant->dtype());
    if (constant->rank() > 1) return Weight(*constant);
    if (constant->rank() == 1)
      return isWhole ? AttributeValue(constant->toInts()) : AttributeValue(constant->toDoubles());
    return isWhole ? AttributeValue(constant->toInts()[0]) : AttributeValue(constant->at(0));
  }
  const auto isSize = [](const Json& item) { return item.is_null() || item.is_number_integer(); };
  if (value.is_array() && std::ranges::all_of(itemsOf(value), isSize)) return shapeOfConfig(value);
  return printable(value.dump(), 200);
}

bool onlyServesTraining(std::string_view name) {
  return name.ends_with("initializer") || name.ends_with("regularizer") || name.ends_with("constraint");
}

void addObject(Node& node, const std::string& name, const Json& object) {
  const Json& config = field(object, "config");
  const std::string module = foreignModuleOf(object);
  const std::string kind = textField(object, "class_name");
  if (name.ends_with("dtype") && config.is_object()) {
    const std::string mode = textField(config, "mode");  // Of quantization.
    return addOption(node, name, !mode.empty() ? mode : config.value("name", kind));
  }
  std::string title = config.is_string() ? config.get<std::string>() : kind;
  if (!module.empty()) title = "custom " + title;
  node.attributes.emplace_back(name, title);
  if (!config.is_object()) return;
  for (const auto& [key, value] : config.items()) {
    if (key != "name") addOption(node, fmt::format("{}.{}", name, key), value);
  }
}

}  // namespace

Json parseConfig(std::string_view text) {
  if (text.size() > largestConfig)
    overLimit("its configuration is larger than {}", formatBytes(largestConfig));
  std::string strict;
  bool inText = false;
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (inText && letter == '\\' && at + 1 < text.size()) {
      strict += text.substr(at++, 2);
      continue;
    }
    inText = inText != (letter == '"');
    std::string_view word;
    if (!inText) {
      depth += letter == '[' || letter == '{' ? 1 : letter == ']' || letter == '}' ? -1 : 0;
      if (depth > deepestConfig) overLimit("its configuration is nested more than {} deep", deepestConfig);
      for (const std::string_view nonFinite : {"NaN", "Infinity", "-Infinity"}) {
        if (letter == nonFinite[0] && text.substr(at).starts_with(nonFinite)) word = nonFinite;
      }
    }
    if (word.empty()) {
      strict += letter;
    } else {
      strict += Json{{nonFiniteKey, word}}.dump();
      at += word.size() - 1;
    }
  }
  return Json::parse(strict);
}

const Json& field(const Json& object, const char* key) {
  static const Json none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

std::string textField(const Json& object, const char* key) {
  const Json& value = field(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

bool flagField(const Json& object, const char* key, bool fallback) {
  return numberOf(field(object, key)).value_or(fallback ? 1 : 0) != 0;
}

const Json::array_t& itemsOf(const Json& list) { return untupled(list).get_ref<const Json::array_t&>(); }

const Json& untupled(const Json& value) {
  if (field(value, "type") == "ndarray") return field(value, "value");
  if (field(value, "class_name") != "__tuple__") return value;
  if (value.contains("items")) return value["items"];  // As Keras 2 writes it into an .h5.
  const Json& config = field(value, "config");
  return config.is_array() ? config : field(config, "value");
}

std::string foreignModuleOf(const Json& object) {
  if (!object.contains("module")) return "";
  const std::string module = textField(object, "module");
  const std::string package = module.substr(0, module.find('.'));
  if (package == "keras" || package == "tf_keras") return "";
  return module.empty() ? "custom" : module;
}

std::optional<Tensor> constantOf(const Json& value) {
  const std::string kind = textField(value, "class_name");
  const bool isArray = kind == "__numpy__" || kind == "__tensor__";
  NestedNumbers numbers;
  if (!numbers.add(isArray ? field(field(value, "config"), "value") : value, 0)) return std::nullopt;
  const bool isWhole = numbers.integers.size() == numbers.reals.size();
  std::optional<DType> dtype = isWhole                                     ? DType::Int64
                               : numbers.flagCount == numbers.reals.size() ? DType::Bool
                                                                           : DType::Float64;
  if (isArray) dtype = parseDType(textField(field(value, "config"), "dtype"));
  if (!dtype || !isReal(*dtype) || product(numbers.shape) != std::ssize(numbers.reals)) return std::nullopt;
  return isWhole ? Tensor::fromInts(*dtype, numbers.shape, numbers.integers)
                 : Tensor::fromDoubles(*dtype, numbers.shape, numbers.reals);
}

Shape shapeOfConfig(const Json& sizes) {
  if (!untupled(sizes).is_array()) return std::nullopt;
  if (itemsOf(sizes).size() > limits::tensorRank) malformed("a shape has too many axes");
  Dims dims;
  for (const Json& size : itemsOf(sizes)) {
    const bool isKnown = size.is_number_integer() && size.get<int64_t>() >= 0;
    dims.push_back(isKnown ? Dim(size.get<int64_t>()) : Dim::unknown());
  }
  return dims;
}

void addOption(Node& node, const std::string& name, const Json& wrapped) {
  const Json& value = untupled(wrapped);
  const bool isSubscript = (node.op == "GetItem" && name == "key") || name == "slice_spec";
  if (onlyServesTraining(name)) return;
  if (isSubscript) {
    node.attributes.emplace_back(name, subscriptsOf(value));
  } else if (value.is_null()) {
    // Left out, it would stand for the default.
    const AttributeSchema* known = node.schema != nullptr ? node.schema->attribute(name) : nullptr;
    if (known != nullptr && known->defaultValue.index() != 0) node.attributes.emplace_back(name, "None");
  } else if (value.contains("class_name") && !constantOf(value)) {
    addObject(node, name, value);
  } else if (name.ends_with("cell.cells")) {
    for (size_t i = 0; i < itemsOf(value).size(); ++i)
      addOption(node, fmt::format("{}.{}", name, i), value[i]);
  } else {
    node.attributes.emplace_back(name, plainValueOf(value));
  }
}

}  // namespace opscope::keras
