#include "formats/keras/rules/layer_call.h"

#include "base/text.h"
#include "model/catalog.h"

namespace opscope::keras {

DType LayerCall::computeType(const std::string& policy) const {
  const std::string name = node.text(policy, "float32");
  const std::string_view mixed = "mixed_";
  const std::optional<DType> dtype = parseDType(name.starts_with(mixed) ? name.substr(mixed.size()) : name);
  if (!dtype || !isFloat(*dtype) || elementSize(*dtype) < 2)
    unsupported("the dtype policy {} is not implemented", inQuotes(name));
  return *dtype;
}

Values LayerCall::all(std::string_view name) const {
  Values values;
  for (int i = 0; i < std::ssize(node.node().inputNames); ++i) {
    if (node.node().inputNames[i] == name) values.push_back(node.optionalInput(i));
  }
  return values;
}

Value LayerCall::optional(std::string_view name) const {
  const Values values = all(name);
  if (values.size() > 1) unsupported("it has {} tensors as its {}", values.size(), inQuotes(name));
  return values.empty() ? Value() : values[0];
}

Value LayerCall::autocast(Value x) const {
  if (!x) malformed("an input is missing");
  if (isFloat(x.dtype())) return b.cast(x, computeType());
  node.ignore({"dtype"});
  return x;
}

Values LayerCall::inputs() const {
  Values values = all("input");
  if (values.empty()) malformed("it has no input");
  for (Value& value : values) value = autocast(value);
  return values;
}

Value LayerCall::input() const { return autocast(optional("input")); }

Value LayerCall::optionalWeight(const std::string& name) const {
  const DType dtype = computeType();
  const Value stored = optional(name);
  if (stored && !isFloat(stored.dtype()))
    unsupported("its quantized weight {} is not implemented", inQuotes(name));
  return stored ? b.cast(stored, dtype) : stored;
}

Value LayerCall::weight(const std::string& name) const {
  const Value value = optionalWeight(name);
  if (!value) malformed("its weight {} is missing", inQuotes(name));
  return value;
}

bool LayerCall::isNone(const std::string& option) const {
  if (node.has(option)) {
    const auto* text = std::get_if<std::string>(node.node().attribute(option));
    return text != nullptr && node.text(option) == "None";
  }
  const AttributeSchema* known =
      node.node().schema != nullptr ? node.node().schema->attribute(option) : nullptr;
  return known == nullptr || known->defaultValue.index() == 0;
}

Ints LayerCall::perAxis(const std::string& option, size_t axes) const {
  const Ints given = node.ints(option);
  if (given.size() != 1 && given.size() != axes)
    malformed("its {} has {} numbers for {} axes", inQuotes(option), given.size(), axes);
  return given.size() == 1 ? Ints(axes, given[0]) : given;
}

ChannelOrder LayerCall::channelOrder() const {
  const std::string order = isNone("data_format") ? "channels_last" : node.text("data_format");
  if (order != "channels_last" && order != "channels_first")
    unsupported("the data format {} is not known", inQuotes(order));
  return order == "channels_last" ? ChannelOrder::Last : ChannelOrder::First;
}

size_t LayerCall::spatialAxes(Value x) const {
  const int axes = node.op()[node.op().find_first_of("123")] - '0';
  if (x.rank() != axes + 2)
    malformed("it needs {} axes, but gets the shape {}", axes + 2, toString(x.shape()));
  return axes;
}

}  // namespace opscope::keras
