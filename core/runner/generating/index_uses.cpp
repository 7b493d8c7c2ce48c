#include "runner/generating/index_uses.h"

#include <algorithm>
#include <cmath>

#include "engine/builder/program_writer.h"

namespace opscope {
namespace {

class IndexWalk {
 public:
  IndexWalk(ShapeTrace& trace, const Readers& readers)
      : trace_(trace), program_(trace.program()), readers_(readers) {}

  IndexUses from(Slot input) {
    constexpr size_t mostSteps = 512;
    takesArithmetic_ = isInteger(program_.type(input).dtype);
    std::set<Slot> seen;
    pending_ = {{input}};
    for (size_t next = 0; next < std::min(pending_.size(), mostSteps); ++next) {
      const Path path = pending_[next];
      if (!seen.insert(path.slot).second) continue;
      for (const int32_t reader : readers_[path.slot]) follow(path, program_.instructions[reader]);
    }
    return std::move(uses_);
  }

 private:
  // What has become of the input at a slot.
  struct Path {
    Slot slot;
    int64_t offset = 0;
    int64_t coordinate = -1;  // Its place in the last axis, beside other indices.
    int scalings = 0;
    bool isSummed = false;
  };

  void follow(Path path, const Instruction& instruction) {
    const Primitive& primitive = instruction.primitive;
    const std::vector<Slot>& operands = instruction.operands;
    const Slot slot = std::exchange(path.slot, instruction.results[0]);
    const TensorType& type = program_.type(path.slot);
    if (passesOn(instruction, slot) || (holds<prim::Select>(primitive) && operands[0] != slot)) {
      if (holds<prim::Concat>(primitive) && type.shape->back().is(std::ssize(operands)))
        path.coordinate = std::ranges::find(operands, slot) - operands.begin();
      if (type.dtype != DType::Bool) pending_.push_back(path);
      return;
    }
    if (familyOf(primitive) == Family::Pick) return index(path, instruction);
    if (!takesArithmetic_) return;
    const Slot other = operands[0] == slot ? operands.back() : operands[0];
    if (const auto* unary = std::get_if<prim::Unary>(&primitive)) {
      const bool turns = unary->kind == UnaryKind::Sin || unary->kind == UnaryKind::Cos;
      uses_.givesAngles = uses_.givesAngles || (turns && !path.isSummed);
    } else if (const auto* comparison = std::get_if<prim::Compare>(&primitive)) {
      compare(path, comparison->kind, other);
    } else if (const auto* reduction = std::get_if<prim::Reduce>(&primitive)) {
      path.isSummed = true;
      if (reduction->kind == ReduceKind::Sum) pending_.push_back(path);
    } else if (const auto* binary = std::get_if<prim::Binary>(&primitive)) {
      combine(path, binary->kind, other, operands[0] == slot);
    } else if (holds<prim::MatMul>(primitive)) {
      combine(path, BinaryKind::Mul, other, true);
    }
  }

  void combine(Path path, BinaryKind kind, Slot other, bool isFirst) {
    constexpr int mostScalings = 3;
    if (kind == BinaryKind::Mul || kind == BinaryKind::Div) {
      if (trace_.builder().writer().isConstant(other) && ++path.scalings <= mostScalings)
        pending_.push_back(path);
      return;
    }
    const std::optional<double> number = trace_.uniformValue(other);
    if (!number || !(std::abs(*number) < INT32_MAX)) return;
    const bool adds = kind == BinaryKind::Add || (kind == BinaryKind::Sub && isFirst);
    if (adds) path.offset += static_cast<int64_t>(kind == BinaryKind::Add ? *number : -*number);
    if (adds || kind == BinaryKind::Min || kind == BinaryKind::Max) pending_.push_back(path);
  }

  void compare(const Path& path, CompareKind kind, Slot other) {
    const std::optional<int64_t> count = countedTo(other);
    if (!count || path.scalings > 0) return;
    if (path.isSummed) {
      uses_.sumIsLength = true;
    } else if (kind == CompareKind::Equal) {
      bound(*count - path.offset);  // A one-hot.
    } else if (kind != CompareKind::NotEqual && *count > path.offset) {
      uses_.span = std::min(uses_.span.value_or(INT64_MAX), *count - path.offset);
    }
  }

  // n if the slot holds 0, 1, ... n - 1, in any arrangement.
  std::optional<int64_t> countedTo(Slot slot) {
    while (
        holds<prim::Reshape, prim::Transpose, prim::Broadcast, prim::Cast>(program_.producer(slot).primitive))
      slot = program_.producer(slot).operands[0];
    const Dim size = program_.type(slot).elementCount();
    if (!size.atLeast(2) || !size.isInteger()) return std::nullopt;
    if (const Instruction& range = program_.producer(slot); holds<prim::Range>(range.primitive)) {
      const bool counts =
          trace_.uniformValue(range.operands[0]) == 0 && trace_.uniformValue(range.operands[1]) == 1;
      return counts ? std::optional(size.value()) : std::nullopt;
    }
    const std::optional<Tensor> known = trace_.smallValue(slot);
    return known && known->toInts() == axisRange(0, size.value()) ? std::optional(size.value())
                                                                  : std::nullopt;
  }

  // Negative indices are wrapped by adding the size, which leaves no room and is no bound.
  bool bound(int64_t limit) {
    if (limit > 0) uses_.limit = std::min(uses_.limit.value_or(limit), limit);
    return limit > 0;
  }

  void index(const Path& path, const Instruction& instruction) {
    const Slot data = instruction.operands[0];
    const Shape& shape = program_.type(data).shape;
    const Shape& indices = program_.type(instruction.operands[1]).shape;
    if (path.scalings > 0 || path.isSummed || !shape || !indices) return;
    const Primitive& primitive = instruction.primitive;
    int64_t first = 0;
    int64_t count = 1;
    std::visit(
        [&](const auto& pick) {
          if constexpr (requires { pick.axis; }) {
            first = pick.axis;
          } else if constexpr (requires { pick.batchAxes; }) {
            first = pick.batchAxes;
          }
        },
        primitive);
    if (holds<prim::GatherND, prim::ScatterND>(primitive) && !indices->empty()) {
      count = path.coordinate < 0 ? indices->back().nominal() : 1;
      first += std::max<int64_t>(path.coordinate, 0);
    }
    bool isBounded = false;
    for (int64_t axis = first; axis < std::min(first + count, std::ssize(*shape)); ++axis) {
      if ((*shape)[axis].isInteger()) isBounded = bound((*shape)[axis].value() - path.offset);
    }
    if (!isBounded) return;
    if (holds<prim::ScatterElements, prim::ScatterND>(primitive)) {
      uses_.placesUpdates = true;
    } else if (trace_.builder().writer().isConstant(data)) {
      uses_.lookups.push_back({data, instruction.results[0]});
    }
  }

  ShapeTrace& trace_;
  const Program& program_;
  const Readers& readers_;
  bool takesArithmetic_ = false;  // Floats are ids only if they are cast and looked up at once.
  std::vector<Path> pending_;
  IndexUses uses_;
};

}  // namespace

IndexUses indexUsesOf(ShapeTrace& trace, const Readers& readers, Slot input) {
  return IndexWalk(trace, readers).from(input);
}

}  // namespace opscope
