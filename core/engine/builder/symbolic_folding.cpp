#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "engine/builder/known_values.h"
#include "engine/cpu/compute.h"

namespace opscope {
namespace {

// Whether it is not negative. Shapes with names are those for inputs that are not empty.
bool isSize(Dim dim) { return dim.atLeast(0, 1); }

// Whether the type holds any size exactly enough to be followed through it.
bool holdsSizes(DType type) { return isReal(type) && elementSize(type) >= 4; }

Dim quotient(Dim a, Dim b, bool roundsDown) {
  if (b.is(0)) return {};
  const Dim result = a / b;
  return roundsDown || (result * b).sameAs(a) ? result : Dim::unknown();
}

Dim combine(BinaryKind kind, Dim a, Dim b, DType type) {
  const bool integers = a.isInteger() && b.isInteger();
  switch (kind) {
    case BinaryKind::Add: return a + b;
    case BinaryKind::Sub: return a - b;
    case BinaryKind::Mul: return a * b;
    case BinaryKind::Div: return quotient(a, b, isInteger(type) && isSize(a) && isSize(b));
    case BinaryKind::FloorDiv: return quotient(a, b, true);
    case BinaryKind::Mod: return isSize(a) && isSize(b) ? a - quotient(a, b, true) * b : Dim::unknown();
    case BinaryKind::FloorMod: return a - quotient(a, b, true) * b;
    case BinaryKind::Min:
      if (integers) return std::min(a.value(), b.value());
      return (a - b).atLeast(0) ? b : (b - a).atLeast(0) ? a : Dim::unknown();
    case BinaryKind::Max:
      if (integers) return std::max(a.value(), b.value());
      return (a - b).atLeast(0) ? a : (b - a).atLeast(0) ? b : Dim::unknown();
    default: return {};
  }
}

Dim compare(CompareKind kind, Dim a, Dim b) {
  const auto isNegative = [](Dim dim) { return dim.isInteger() && dim.value() < 0; };
  int order = 0;
  if (a.isInteger() && b.isInteger()) {
    order = (a.value() > b.value() ? 1 : 0) - (a.value() < b.value() ? 1 : 0);
  } else if ((isSize(a) && isNegative(b)) || (a - b).atLeast(1)) {
    order = 1;
  } else if ((isNegative(a) && isSize(b)) || (b - a).atLeast(1)) {
    order = -1;
  } else if (!a.sameAs(b)) {
    return {};
  }
  switch (kind) {
    case CompareKind::Equal: return order == 0 ? 1 : 0;
    case CompareKind::NotEqual: return order != 0 ? 1 : 0;
    case CompareKind::Less: return order < 0 ? 1 : 0;
    case CompareKind::LessEqual: return order <= 0 ? 1 : 0;
    case CompareKind::Greater: return order > 0 ? 1 : 0;
    default: return order >= 0 ? 1 : 0;
  }
}

Dim apply(UnaryKind kind, Dim x, DType type) {
  switch (kind) {
    case UnaryKind::Neg: return isUnsignedInteger(type) ? Dim::unknown() : x * -1;
    case UnaryKind::Abs: return isSize(x) ? x : x.isNegative() ? x * -1 : Dim::unknown();
    case UnaryKind::Floor:
    case UnaryKind::Ceil:
    case UnaryKind::Trunc:
    case UnaryKind::RoundEven:
    case UnaryKind::RoundAway: return x;
    default: return {};
  }
}

class Folder {
 public:
  Folder(const Program& program, const Instruction& instruction,
         const std::vector<const KnownValues::Content*>& operands)
      : program_(program),
        instruction_(instruction),
        operands_(operands),
        type_(program.type(instruction.results[0])) {}

  Dims fold() {
    const Primitive& primitive = instruction_.primitive;
    if (is<prim::Reshape, prim::Transpose, prim::Broadcast, prim::Slice, prim::Concat, prim::Pad>())
      return move(-1);
    if (is<prim::Gather, prim::GatherElements, prim::GatherND>() || replacesElements()) return move(1);
    if (const auto* comparison = std::get_if<prim::Compare>(&primitive)) {
      return zip([&](Dim a, Dim b) { return compare(comparison->kind, a, b); });
    }
    if (is<prim::Select>()) return select();
    if (!holdsSizes(type_.dtype)) return {};
    if (is<prim::Cast>()) return map([&](Dim x) { return survivesCast(x) ? x : Dim::unknown(); });
    if (const auto* unary = std::get_if<prim::Unary>(&primitive)) {
      return map([&](Dim x) { return apply(unary->kind, x, type_.dtype); });
    }
    if (const auto* binary = std::get_if<prim::Binary>(&primitive)) {
      return zip([&](Dim a, Dim b) { return combine(binary->kind, a, b, type_.dtype); });
    }
    const auto* reduction = std::get_if<prim::Reduce>(&primitive);
    if (reduction == nullptr || !type_.elementCount().is(1)) return {};
    const Dims terms = elements(0);
    if (reduction->kind == ReduceKind::Sum) return {std::accumulate(terms.begin(), terms.end(), Dim(0))};
    return reduction->kind == ReduceKind::Prod ? Dims{product(terms)} : Dims();
  }

 private:
  template <class... Kinds>
  bool is() const {
    return (std::holds_alternative<Kinds>(instruction_.primitive) || ...);
  }

  bool replacesElements() const {
    const auto* byCoordinates = std::get_if<prim::ScatterND>(&instruction_.primitive);
    const auto* alongAxis = std::get_if<prim::ScatterElements>(&instruction_.primitive);
    return (byCoordinates != nullptr && byCoordinates->kind == ScatterKind::Replace) ||
           (alongAxis != nullptr && alongAxis->kind == ScatterKind::Replace);
  }

  bool survivesCast(Dim x) const {
    const auto size = static_cast<double>(x.nominal());
    if (!x.isInteger() && isUnsignedInteger(type_.dtype) && !isSize(x)) return false;
    return size >= lowestValue(type_.dtype) && size <= highestValue(type_.dtype);
  }

  Ints shapeOf(size_t operand) const { return toInts(*program_.type(instruction_.operands[operand]).shape); }

  Dims elements(size_t operand) const {
    if (operands_[operand]->tensor.valid()) return elementsOf(operands_[operand]->tensor);
    Dims known = operands_[operand]->elements;
    known.resize(product(shapeOf(operand)));
    return known;
  }

  // Appends an operand's elements to `pool`, and gives their positions there in the operand's shape.
  Tensor number(size_t operand, Dims& pool) const {
    const Dims own = elements(operand);
    Ints positions(own.size());
    std::iota(positions.begin(), positions.end(), std::ssize(pool));
    pool.insert(pool.end(), own.begin(), own.end());
    return Tensor::of(shapeOf(operand), positions);
  }

  // The real kernel, run on positions, shows where each element goes.
  Dims rearrange(const Primitive& primitive, const std::vector<Tensor>& operands, const Dims& pool) const {
    const TensorType positions{DType::Int64, type_.shape};
    Dims result;
    for (const int64_t position : cpu::compute(primitive, operands, {&positions, 1})[0].toInts()) {
      result.push_back(pool[position]);
    }
    return result;
  }

  Dims move(int indexOperand) const {
    Dims pool;
    std::vector<Tensor> operands;
    for (int i = 0; i < std::ssize(operands_); ++i) {
      operands.push_back(i == indexOperand ? operands_[i]->tensor : number(i, pool));
      if (!operands.back().valid()) return {};
    }
    return rearrange(instruction_.primitive, operands, pool);
  }

  Dims broadcast(size_t operand) const {
    Dims pool;
    Ints shape = shapeOf(operand);
    shape.insert(shape.begin(), type_.shape->size() - shape.size(), 1);
    const Tensor positions = number(operand, pool).reshaped(shape);
    return rearrange(prim::Broadcast{}, {positions}, pool);
  }

  Dims map(const std::function<Dim(Dim)>& function) const {
    Dims result = elements(0);
    std::transform(result.begin(), result.end(), result.begin(), function);
    return result;
  }

  Dims zip(const std::function<Dim(Dim, Dim)>& function) const {
    Dims result = broadcast(0);
    std::transform(result.begin(), result.end(), broadcast(1).begin(), result.begin(), function);
    return result;
  }

  Dims select() const {
    const Dims condition = broadcast(0);
    const Dims ifFalse = broadcast(2);
    Dims result = broadcast(1);
    for (size_t i = 0; i < result.size(); ++i) {
      if (condition[i].is(0)) result[i] = ifFalse[i];
      if (!condition[i].isInteger() && result[i] != ifFalse[i]) result[i] = Dim::unknown();
    }
    return result;
  }

  const Program& program_;
  const Instruction& instruction_;
  const std::vector<const KnownValues::Content*>& operands_;
  const TensorType& type_;
};

}  // namespace

Dims foldSymbolically(const Program& program, const Instruction& instruction,
                      const std::vector<const KnownValues::Content*>& operands) {
  try {
    return Folder(program, instruction, operands).fold();
  } catch (const Error& error) {
    // Arithmetic on a huge "to the end" marker may overflow; in a run it wraps.
    if (error.kind == ErrorKind::Limit) return {};
    throw;
  }
}

}  // namespace opscope
