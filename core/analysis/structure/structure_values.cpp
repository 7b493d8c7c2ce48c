#include "analysis/structure/structure_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace opscope {
namespace {

bool sameShape(const Dims& a, const Dims& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](Dim x, Dim y) { return x == y || (!x.isInteger() && !y.isInteger()); });
}

// A default from a catalogue may be written as an integer, or with more digits than float32 keeps.
std::optional<float> asFloat(const AttributeValue& value) {
  if (const auto* number = std::get_if<double>(&value)) return static_cast<float>(*number);
  if (const auto* number = std::get_if<int64_t>(&value)) return static_cast<float>(*number);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1.0F : 0.0F;
  return std::nullopt;
}

}  // namespace

bool sameAttribute(const AttributeValue& a, const AttributeValue& b) {
  if (a.index() != b.index() && asFloat(a)) return asFloat(a) == asFloat(b);
  if (std::holds_alternative<GraphRef>(a)) return std::holds_alternative<GraphRef>(b);
  if (const auto* graphs = std::get_if<std::vector<GraphRef>>(&a);
      graphs != nullptr && a.index() == b.index()) {
    return graphs->size() == std::get<std::vector<GraphRef>>(b).size();
  }
  if (const auto* weight = std::get_if<Weight>(&a); weight != nullptr && a.index() == b.index()) {
    return weight->type() == std::get<Weight>(b).type() &&
           describeDifference(*weight, std::get<Weight>(b)).empty();
  }
  if (const auto* text = std::get_if<std::string>(&a); text != nullptr && a.index() == b.index())
    return *text == std::get<std::string>(b);
  return toString(a, SIZE_MAX) ==
         toString(b, SIZE_MAX);  // Numbers are written so that they read back exactly.
}

bool sameType(const TensorType& a, const TensorType& b) {
  const bool dtypesAgree = a.dtype == b.dtype || a.dtype == DType::Unknown || b.dtype == DType::Unknown;
  return dtypesAgree && (!a.shape || !b.shape || sameShape(*a.shape, *b.shape));
}

std::string describeDifference(const Weight& a, const Weight& b) {
  const bool bothRepeat = a.repeatedElement().valid() && b.repeatedElement().valid();
  const Tensor x = bothRepeat ? a.repeatedElement() : a.load();
  const Tensor y = bothRepeat ? b.repeatedElement() : b.load();
  const size_t width = elementSize(x.dtype());
  if (x.dtype() != DType::String && asText(x.bytes()) == asText(y.bytes())) return "";
  int64_t count = 0;
  double largest = 0;
  for (int64_t i = 0; i < x.size(); ++i) {
    const bool differs = x.dtype() == DType::String
                             ? x.strings()[i] != y.strings()[i]
                             : std::memcmp(&x.bytes()[i * width], &y.bytes()[i * width], width) != 0;
    if (!differs) continue;
    ++count;
    const double distance = isReal(x.dtype()) ? std::abs(x.at(i) - y.at(i)) : 0;
    if (std::isnan(distance) || distance > largest) largest = distance;
  }
  if (count == 0 || a.size() == 0) return "";
  const std::string amount = isReal(x.dtype()) ? fmt::format(", by at most {:.4g}", largest) : "";
  return fmt::format("{} of {} values differ{}", bothRepeat ? a.size() : count, a.size(), amount);
}

}  // namespace opscope
