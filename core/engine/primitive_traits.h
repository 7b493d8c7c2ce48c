#pragma once

#include <string_view>

#include "engine/primitives.h"

// What the passes over a program need to know of a primitive. Each has a line here, and each pass a case for
// every family, or the build fails.
namespace opscope {

enum class Family : uint8_t {
  Placeholder,  // It cannot run.
  Load,         // Gives stored data.
  Generator,
  View,  // The same elements by another walk, which takes no kernel.
  Copy,  // Puts all its operands' elements in other places.
  Pick,  // Moves the elements that its second operand chooses.
  Reinterpretation,
  Selection,  // The sizes of its results depend on data.
  Elementwise,
  Product,  // Sums of products, whose second operand is usually a weight.
  Mixing,   // Each result depends on a line or a window of the first operand.
  Loop,     // Holds a program of its own.
};

struct PrimitiveTraits {
  std::string_view name;
  Family family;
};

namespace prim {

constexpr PrimitiveTraits traitsOf(const Unknown*) { return {"Unknown", Family::Placeholder}; }
constexpr PrimitiveTraits traitsOf(const Input*) { return {"Input", Family::Load}; }
constexpr PrimitiveTraits traitsOf(const Constant*) { return {"Constant", Family::Load}; }
constexpr PrimitiveTraits traitsOf(const Range*) { return {"Range", Family::Generator}; }
constexpr PrimitiveTraits traitsOf(const Random*) { return {"Random", Family::Generator}; }
constexpr PrimitiveTraits traitsOf(const Reshape*) { return {"Reshape", Family::View}; }
constexpr PrimitiveTraits traitsOf(const Transpose*) { return {"Transpose", Family::View}; }
constexpr PrimitiveTraits traitsOf(const Broadcast*) { return {"Broadcast", Family::View}; }
constexpr PrimitiveTraits traitsOf(const Slice*) { return {"Slice", Family::View}; }
constexpr PrimitiveTraits traitsOf(const Concat*) { return {"Concat", Family::Copy}; }
constexpr PrimitiveTraits traitsOf(const Pad*) { return {"Pad", Family::Copy}; }
constexpr PrimitiveTraits traitsOf(const Bitcast*) { return {"Bitcast", Family::Reinterpretation}; }
constexpr PrimitiveTraits traitsOf(const Gather*) { return {"Gather", Family::Pick}; }
constexpr PrimitiveTraits traitsOf(const GatherElements*) { return {"GatherElements", Family::Pick}; }
constexpr PrimitiveTraits traitsOf(const GatherND*) { return {"GatherND", Family::Pick}; }
constexpr PrimitiveTraits traitsOf(const ScatterElements*) { return {"ScatterElements", Family::Pick}; }
constexpr PrimitiveTraits traitsOf(const ScatterND*) { return {"ScatterND", Family::Pick}; }
constexpr PrimitiveTraits traitsOf(const NonZero*) { return {"NonZero", Family::Selection}; }
constexpr PrimitiveTraits traitsOf(const Unique*) { return {"Unique", Family::Selection}; }
constexpr PrimitiveTraits traitsOf(const NonMaxSuppression*) {
  return {"NonMaxSuppression", Family::Selection};
}
constexpr PrimitiveTraits traitsOf(const Unary*) { return {"Unary", Family::Elementwise}; }
constexpr PrimitiveTraits traitsOf(const Binary*) { return {"Binary", Family::Elementwise}; }
constexpr PrimitiveTraits traitsOf(const Compare*) { return {"Compare", Family::Elementwise}; }
constexpr PrimitiveTraits traitsOf(const Select*) { return {"Select", Family::Elementwise}; }
constexpr PrimitiveTraits traitsOf(const Cast*) { return {"Cast", Family::Elementwise}; }
constexpr PrimitiveTraits traitsOf(const Requantize*) { return {"Requantize", Family::Elementwise}; }
constexpr PrimitiveTraits traitsOf(const MatMul*) { return {"MatMul", Family::Product}; }
constexpr PrimitiveTraits traitsOf(const Conv*) { return {"Conv", Family::Product}; }
constexpr PrimitiveTraits traitsOf(const ConvTranspose*) { return {"ConvTranspose", Family::Product}; }
constexpr PrimitiveTraits traitsOf(const Reduce*) { return {"Reduce", Family::Mixing}; }
constexpr PrimitiveTraits traitsOf(const ArgReduce*) { return {"ArgReduce", Family::Mixing}; }
constexpr PrimitiveTraits traitsOf(const Cumulative*) { return {"Cumulative", Family::Mixing}; }
constexpr PrimitiveTraits traitsOf(const Sort*) { return {"Sort", Family::Mixing}; }
constexpr PrimitiveTraits traitsOf(const Pool*) { return {"Pool", Family::Mixing}; }
constexpr PrimitiveTraits traitsOf(const Softmax*) { return {"Softmax", Family::Mixing}; }
constexpr PrimitiveTraits traitsOf(const Normalize*) { return {"Normalize", Family::Mixing}; }
constexpr PrimitiveTraits traitsOf(const Resample*) { return {"Resample", Family::Mixing}; }
constexpr PrimitiveTraits traitsOf(const Fft*) { return {"Fft", Family::Mixing}; }
constexpr PrimitiveTraits traitsOf(const Loop*) { return {"Loop", Family::Loop}; }

}  // namespace prim

template <class Kind>
inline constexpr PrimitiveTraits primitiveTraits = traitsOf(static_cast<const Kind*>(nullptr));

template <class... Kinds>
constexpr PrimitiveTraits traitsOf(const std::variant<Kinds...>& primitive) {
  constexpr std::array all = {primitiveTraits<Kinds>...};
  return all[primitive.index()];
}

inline Family familyOf(const Primitive& primitive) { return traitsOf(primitive).family; }
inline std::string_view primitiveName(const Primitive& primitive) { return traitsOf(primitive).name; }
inline bool decidesSizes(const Primitive& primitive) { return familyOf(primitive) == Family::Selection; }
inline bool isElementwise(const Primitive& primitive) { return familyOf(primitive) == Family::Elementwise; }

template <class... Kinds>
bool holds(const Primitive& primitive) {
  return (std::holds_alternative<Kinds>(primitive) || ...);
}

}  // namespace opscope
