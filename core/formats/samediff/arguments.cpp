#include "formats/samediff/arguments.h"

#include <array>
#include <nlohmann/json.hpp>

#include <algorithm>
#include "base/error.h"
#include "model/catalog.h"

namespace opscope::samediff {
namespace {

struct Kind {
  const char* type;     // As the catalogue spells it.
  const char* surplus;  // The list of those past the last label.
};

constexpr Kind integerKind = {"int64", "more integers"};
constexpr Kind numberKind = {"float64", "more numbers"};
constexpr Kind flagKind = {"boolean", "more flags"};

std::vector<std::string> labelsOf(const Node& node, const Kind& kind) {
  std::vector<std::string> labels;
  if (node.schema == nullptr || !node.schema->entry || !node.schema->entry->contains("attributes"))
    return labels;
  for (const nlohmann::json& attribute : node.schema->entry->at("attributes")) {
    if (attribute.value("type", "") != kind.type || !attribute.contains("index")) continue;
    while (labels.size() < attribute.at("index").get<size_t>())
      labels.push_back(fmt::format("{} {}", kind.type, labels.size()));
    labels.push_back(attribute.at("name"));
  }
  return labels;
}

template <class Shown, class T>
void store(Node& node, const Kind& kind, const std::vector<T>& values) {
  if (values.empty()) return;
  const std::vector<std::string> labels = labelsOf(node, kind);
  const size_t labelled = std::min(labels.size(), values.size());
  for (size_t i = 0; i < labelled; ++i)
    node.attributes.emplace_back(labels[i], static_cast<Shown>(values[i]));
  if (labelled < values.size())
    node.attributes.emplace_back(kind.surplus, std::vector<T>(values.begin() + labelled, values.end()));
}

template <class Shown, class T>
void load(const Node& node, const Kind& kind, std::vector<T>& values) {
  for (const std::string& label : labelsOf(node, kind)) {
    if (const auto* value = std::get_if<Shown>(node.attribute(label))) values.push_back(*value);
  }
  if (const auto* more = std::get_if<std::vector<T>>(node.attribute(kind.surplus))) {
    values.insert(values.end(), more->begin(), more->end());
  }
}

template <class T>
void passOn(const NodeView& node, const Kind& kind, const std::vector<T>& values, size_t read) {
  if (values.empty()) return;
  const std::vector<std::string> labels = labelsOf(node.node(), kind);
  for (size_t i = 0; i < std::min(read, labels.size()); ++i) node.ignore({labels[i]});
  const auto unread = values.begin() + std::min(std::max(read, labels.size()), values.size());
  if (std::all_of(unread, values.end(), [](T value) { return value == 0; })) node.ignore({kind.surplus});
}

}  // namespace

int64_t Arguments::integer(size_t index) const { return integersFrom(index, 1)[0]; }

Ints Arguments::integersFrom(size_t first, size_t count) const {
  if (first + count > integers.size())
    malformed("it needs {} integer arguments, but has {}", first + count, integers.size());
  integersRead = std::max(integersRead, first + count);
  return {integers.begin() + first, integers.begin() + first + count};
}

double Arguments::number(size_t index) const {
  if (index >= numbers.size())
    malformed("it needs {} float arguments, but has {}", index + 1, numbers.size());
  numbersRead = std::max(numbersRead, index + 1);
  return numbers[index];
}

bool Arguments::flag(size_t index, bool fallback) const {
  flagsRead = std::max(flagsRead, index + 1);
  return index < flags.size() ? flags[index] != 0 : fallback;
}

void storeArguments(Node& node, const Arguments& arguments) {
  store<int64_t>(node, integerKind, arguments.integers);
  store<double>(node, numberKind, arguments.numbers);
  store<bool>(node, flagKind, arguments.flags);
}

Arguments argumentsOf(const Node& node) {
  Arguments arguments;
  load<int64_t>(node, integerKind, arguments.integers);
  load<double>(node, numberKind, arguments.numbers);
  load<bool>(node, flagKind, arguments.flags);
  return arguments;
}

void passOnReads(const Arguments& arguments, const NodeView& node) {
  passOn(node, integerKind, arguments.integers, arguments.integersRead);
  passOn(node, numberKind, arguments.numbers, arguments.numbersRead);
  passOn(node, flagKind, arguments.flags, arguments.flagsRead);
}

DType dtypeOfCode(int64_t code) {
  using enum DType;
  static constexpr std::array types = {Unknown, Bool,   Unknown, Float16, Unknown, Float32,
                                       Float64, Int8,   Int16,   Int32,   Int64,   UInt8,
                                       UInt16,  UInt32, UInt64,  Unknown, Unknown, BFloat16};
  if (code >= 50 && code <= 52) return String;
  return code >= 0 && code < std::ssize(types) ? types[code] : Unknown;
}

}  // namespace opscope::samediff
