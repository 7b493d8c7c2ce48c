#include "formats/lowering/node_view.h"

#include <cmath>

#include "base/text.h"
#include "model/catalog.h"

namespace opscope {
namespace {

[[noreturn]] void wrongKind(std::string_view name, const AttributeValue& value, std::string_view expected) {
  malformed("attribute {} must be {}, but is {}", inQuotes(name), expected,
            printable(toString(value, 8), 100));
}

// Files do not say of what an empty list is a list.
bool isEmptyList(const AttributeValue& value) {
  const auto isEmpty = [](const auto* list) { return list != nullptr && list->empty(); };
  return isEmpty(std::get_if<Ints>(&value)) || isEmpty(std::get_if<std::vector<double>>(&value)) ||
         isEmpty(std::get_if<std::vector<std::string>>(&value)) ||
         isEmpty(std::get_if<std::vector<DType>>(&value)) ||
         isEmpty(std::get_if<std::vector<Shape>>(&value)) ||
         isEmpty(std::get_if<std::vector<GraphRef>>(&value));
}

template <class T>
const T& exactly(std::string_view name, const AttributeValue& value, std::string_view expected) {
  const T* held = std::get_if<T>(&value);
  if (held == nullptr) wrongKind(name, value, expected);
  return *held;
}

GraphId presentGraph(const GraphRef& reference) {
  if (reference.graph == noId) malformed("the model lacks the graph {}", inQuotes(reference.name));
  return reference.graph;
}

}  // namespace

bool NodeView::hasInput(int index) const {
  return index >= 0 && index < inputCount() && node().inputs[index] != noId;
}

Value NodeView::input(int index) const {
  if (!hasInput(index)) malformed("input {} is missing", index);
  return read(rawInput(index));
}

Value NodeView::rawInput(int index) const {
  if (index < 0 || index >= std::ssize(node().inputs)) malformed("input {} is missing", index);
  reads_.inputs.add(index);
  return valueOfInput(index);
}

Value NodeView::optionalInput(int index) const { return hasInput(index) ? input(index) : Value(); }

Values NodeView::inputs(int first) const {
  Values values;
  for (int i = first; i < inputCount(); ++i) values.push_back(input(i));
  return values;
}

Values NodeView::rawInputs(int first) const {
  Values values;
  for (int i = first; i < inputCount(); ++i) values.push_back(rawInput(i));
  return values;
}

const ValueInfo& NodeView::inputInfo(int index) const {
  if (!hasInput(index)) malformed("input {} is missing", index);
  return graph().values[node().inputs[index]];
}

const ValueInfo& NodeView::outputInfo(int index) const {
  if (index < 0 || index >= outputCount() || node().outputs[index] == noId)
    malformed("output {} is missing", index);
  return graph().values[node().outputs[index]];
}

void NodeView::ignore(std::initializer_list<std::string_view> attributes) const {
  for (const std::string_view name : attributes) readAttribute(name);
}

void NodeView::ignoreInputs(std::initializer_list<int> inputs) const {
  for (const int index : inputs) reads_.inputs.add(index);
}

void NodeView::ignoreInputsFrom(int first) const {
  for (int i = first; i < inputCount(); ++i) reads_.inputs.add(i);
}

const AttributeValue* NodeView::readAttribute(std::string_view name) const {
  const std::vector<Attribute>& attributes = node().attributes;
  for (size_t i = 0; i < attributes.size(); ++i) {
    if (attributes[i].name != name) continue;
    reads_.attributes.add(i);
    return &attributes[i].value;
  }
  return nullptr;
}

const AttributeValue& NodeView::attribute(std::string_view name) const {
  if (const AttributeValue* value = readAttribute(name)) return *value;
  const AttributeSchema* schema = node().schema != nullptr ? node().schema->attribute(name) : nullptr;
  if (schema == nullptr || std::holds_alternative<std::monostate>(schema->defaultValue)) {
    malformed("attribute {} is missing", inQuotes(name));
  }
  return schema->defaultValue;
}

bool NodeView::flag(std::string_view name) const { return integer(name) != 0; }

int64_t NodeView::integer(std::string_view name) const {
  const Ints values = ints(name);
  if (values.size() != 1) wrongKind(name, attribute(name), "one integer");
  return values[0];
}

double NodeView::number(std::string_view name) const {
  const std::vector<double> values = numbers(name);
  if (values.size() != 1) wrongKind(name, attribute(name), "one number");
  return values[0];
}

Ints NodeView::ints(std::string_view name) const {
  const AttributeValue& value = attribute(name);
  if (const auto* list = std::get_if<Ints>(&value)) return *list;
  if (const auto* one = std::get_if<int64_t>(&value)) return {*one};
  Ints whole;
  for (const double item : numbers(name)) {
    if (!(std::abs(item) < 0x1p63) || item != std::floor(item)) wrongKind(name, value, "integers");
    whole.push_back(static_cast<int64_t>(item));
  }
  return whole;
}

std::vector<double> NodeView::numbers(std::string_view name) const {
  const AttributeValue& value = attribute(name);
  if (isEmptyList(value)) return {};
  if (const auto* one = std::get_if<double>(&value)) return {*one};
  if (const auto* one = std::get_if<int64_t>(&value)) return {static_cast<double>(*one)};
  if (const auto* one = std::get_if<bool>(&value)) return {*one ? 1.0 : 0.0};
  if (const auto* list = std::get_if<Ints>(&value)) return {list->begin(), list->end()};
  return exactly<std::vector<double>>(name, value, "numbers");
}

std::string NodeView::text(std::string_view name) const {
  return exactly<std::string>(name, attribute(name), "text");
}

std::string NodeView::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? text(name) : std::string(fallback);
}

std::vector<std::string> NodeView::texts(std::string_view name) const {
  const AttributeValue& value = attribute(name);
  if (isEmptyList(value)) return {};
  if (const auto* one = std::get_if<std::string>(&value)) return {*one};
  return exactly<std::vector<std::string>>(name, value, "a list of texts");
}

DType NodeView::dtype(std::string_view name) const {
  const DType type = exactly<DType>(name, attribute(name), "a type");
  if (type == DType::Unknown)
    unsupported("attribute {} names a type that opscope does not know", inQuotes(name));
  return type;
}

Shape NodeView::shape(std::string_view name) const {
  return exactly<Shape>(name, attribute(name), "a shape");
}
Weight NodeView::weight(std::string_view name) const {
  return exactly<Weight>(name, attribute(name), "a tensor");
}

GraphId NodeView::subgraph(std::string_view name) const {
  return presentGraph(exactly<GraphRef>(name, attribute(name), "a graph"));
}

std::vector<GraphId> NodeView::subgraphs(std::string_view name) const {
  std::vector<GraphId> graphs;
  for (const GraphRef& reference :
       exactly<std::vector<GraphRef>>(name, attribute(name), "a list of graphs")) {
    graphs.push_back(presentGraph(reference));
  }
  return graphs;
}

}  // namespace opscope
