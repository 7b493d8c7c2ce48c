#include "engine/program.h"

namespace opscope {
namespace {

double countElements(const TensorType& type, size_t skipFromEnd = 0) {
  if (!type.shape) return 0;
  double count = 1;
  for (size_t i = 0; i + skipFromEnd < type.shape->size(); ++i) {
    const Dim dim = (*type.shape)[i];
    count *= dim.isUnknown() ? 1 : static_cast<double>(dim.factor());
  }
  return count;
}

template <class... Kinds>
bool isOneOf(const Primitive& primitive) {
  return (std::holds_alternative<Kinds>(primitive) || ...);
}

}  // namespace

std::string_view primitiveName(const Primitive& primitive) {
  // In the order of the variant.
  constexpr auto names = std::to_array<std::string_view>({"Unknown",       "Input",
                                                          "Constant",      "Range",
                                                          "Random",        "Reshape",
                                                          "Transpose",     "Broadcast",
                                                          "Slice",         "Concat",
                                                          "Pad",           "Bitcast",
                                                          "Gather",        "GatherElements",
                                                          "GatherND",      "ScatterElements",
                                                          "ScatterND",     "NonZero",
                                                          "Unique",        "NonMaxSuppression",
                                                          "Unary",         "Binary",
                                                          "Compare",       "Select",
                                                          "Cast",          "Requantize",
                                                          "Reduce",        "ArgReduce",
                                                          "Cumulative",    "Sort",
                                                          "MatMul",        "Conv",
                                                          "ConvTranspose", "Pool",
                                                          "Softmax",       "Normalize",
                                                          "Resample",      "Fft"});
  static_assert(names.size() == std::variant_size_v<Primitive>);
  return names[primitive.index()];
}

double countFlops(const Program& program, const Instruction& instruction) {
  using namespace prim;
  const Primitive& primitive = instruction.primitive;
  const auto operand = [&](int index) -> const TensorType& {
    return program.type(instruction.operands[index]);
  };
  const double results = countElements(program.type(instruction.results[0]));
  if (const auto* product = std::get_if<MatMul>(&primitive)) {
    const Dims shape = operand(0).shape.value_or(Dims{1, 1});
    const Dim inner = shape[shape.size() - (product->transposeA ? 2 : 1)];
    return 2 * results * countElements({.shape = Dims{inner}});
  }
  if (isOneOf<Conv>(primitive)) return 2 * results * countElements(operand(1), 1);
  if (isOneOf<ConvTranspose>(primitive)) return 2 * countElements(operand(0)) * countElements(operand(1), 1);
  if (const auto* pool = std::get_if<Pool>(&primitive))
    return results * countElements({.shape = toDims(pool->window.size)});
  if (isOneOf<Resample>(primitive)) {
    return 2 * results * countElements(operand(1)) / std::max(countElements(operand(1), 1), 1.0);
  }
  if (isOneOf<Reduce, ArgReduce, Cumulative>(primitive)) return countElements(operand(0));
  if (isOneOf<Softmax, Normalize>(primitive)) return 5 * results;
  return isOneOf<Unary, Binary, Compare, Requantize>(primitive) ? results : 0;
}

}  // namespace opscope
