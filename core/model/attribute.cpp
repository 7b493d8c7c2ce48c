#include "model/attribute.h"

#include <fmt/format.h>

#include <cfloat>
#include <cmath>

#include "base/text.h"

namespace opscope {
namespace {

struct Describer {
  size_t maxItems;

  std::string operator()(std::monostate) const { return "?"; }
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(const std::string& text) const { return printable(text, 4096); }
  std::string operator()(DType type) const { return std::string(dtypeName(type)); }
  std::string operator()(const Shape& shape) const { return shape ? toString(*shape) : "unknown rank"; }
  std::string operator()(const Weight& weight) const { return weight.type().toString(); }
  std::string operator()(const GraphRef& graph) const { return printable(graph.name, 4096); }

  // Most files store float32, which reads best in its own shortest form: 0.1, not 0.10000000149.
  std::string operator()(double value) const {
    const bool isFloat32 = std::abs(value) <= FLT_MAX && static_cast<float>(value) == value;
    return isFloat32 ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  }

  template <class Item>
  std::string operator()(const std::vector<Item>& items) const {
    std::vector<std::string> parts;
    for (size_t i = 0; i < items.size() && i < maxItems; ++i) parts.push_back((*this)(items[i]));
    if (items.size() > maxItems) parts.push_back(fmt::format("… {} in all", items.size()));
    return "[" + joined(parts, ", ") + "]";
  }
};

}  // namespace

Attribute::Attribute(std::string name, AttributeValue value)
    : name(std::move(name)), value(std::move(value)) {}
Attribute::Attribute(const Attribute&) = default;
Attribute::Attribute(Attribute&&) noexcept = default;
Attribute& Attribute::operator=(const Attribute&) = default;
Attribute& Attribute::operator=(Attribute&&) noexcept = default;
Attribute::~Attribute() = default;

std::string toString(const AttributeValue& value, size_t maxItems) {
  return std::visit(Describer{maxItems}, value);
}

}  // namespace opscope
