#include "runner/sizing/demands.h"

#include <algorithm>

#include "engine/builder/program_writer.h"

namespace opscope {
namespace {

class DemandFinder {
 public:
  explicit DemandFinder(ShapeTrace& trace) : trace_(trace), program_(trace.program()) {}

  std::vector<Demand> find() {
    const auto hasRank = [&](Slot slot) { return program_.type(slot).shape.has_value(); };
    std::vector<const Instruction*> picks;
    for (const Instruction& instruction : program_.instructions) {
      if (!std::ranges::all_of(instruction.operands, hasRank) || !hasRank(instruction.results[0])) continue;
      familyOf(instruction.primitive) == Family::Pick ? picks.push_back(&instruction) : match(instruction);
    }
    for (const auto& [size, wanted] : trace_.builder().writer().expectedEqual()) add({size, wanted});
    for (const Instruction* pick : picks) cover(*pick);
    return std::move(demands_);
  }

 private:
  const Dims& shape(Slot slot) const { return *program_.type(slot).shape; }

  void add(const Demand& demand) {
    if (demand.size == demand.wanted || demand.size.isUnknown() || demand.wanted.isUnknown()) return;
    if (demand.size.isInteger() && demand.wanted.isInteger()) return;
    if (seen_.emplace(demand.size.toString(), demand.wanted.toString(), demand.orMore).second)
      demands_.push_back(demand);
  }

  // From the back, leaving out the last `skipped` axes.
  void broadcast(const Dims& a, const Dims& b, size_t skipped = 0) {
    for (size_t i = skipped + 1; i <= std::min(a.size(), b.size()); ++i) {
      if (!a[a.size() - i].is(1) && !b[b.size() - i].is(1)) add({a[a.size() - i], b[b.size() - i]});
    }
  }

  void match(const Instruction& instruction) {
    const Primitive& primitive = instruction.primitive;
    const std::vector<Slot>& operands = instruction.operands;
    const Dims& result = shape(instruction.results[0]);
    if (isElementwise(primitive)) {
      for (size_t i = 0; i < operands.size(); ++i) {
        for (size_t k = 0; k < i; ++k) broadcast(shape(operands[k]), shape(operands[i]));
      }
    } else if (holds<prim::Broadcast>(primitive)) {
      broadcast(shape(operands[0]), result);
    } else if (const auto* product = std::get_if<prim::MatMul>(&primitive)) {
      const Dims& a = shape(operands[0]);
      const Dims& b = shape(operands[1]);
      add({a[a.size() - (product->transposeA ? 2 : 1)], b[b.size() - (product->transposeB ? 1 : 2)]});
      broadcast(a, b, 2);
    } else if (const auto* concat = std::get_if<prim::Concat>(&primitive)) {
      for (const Slot part : operands) {
        for (int axis = 0; axis < std::ssize(result); ++axis) {
          if (axis != concat->axis) add({shape(part)[axis], result[axis]});
        }
      }
    } else if (const auto* conv = std::get_if<prim::Conv>(&primitive)) {
      add({shape(operands[0]).back(), shape(operands[1]).end()[-2] * conv->groups});
    } else if (holds<prim::Reshape>(primitive) && !trace_.isConditional(instruction)) {
      // Exporters write "squeeze it if it is 1" as a branch.
      add({opscope::product(shape(operands[0])), opscope::product(result)});
    }
  }

  // An axis must be as long as the range that indexes it, and if both have names it is taken to be just so.
  void cover(const Instruction& instruction) {
    const Dims& data = shape(instruction.operands[0]);
    const auto coverAxis = [&](int64_t axis, int64_t coordinate) {
      const Dim end = endOfRange(instruction.operands[1], coordinate);
      add({data[axis], end, data[axis].isInteger() || end.isInteger()});
    };
    if (const auto* gather = std::get_if<prim::Gather>(&instruction.primitive)) coverAxis(gather->axis, -1);
    if (const auto* gather = std::get_if<prim::GatherElements>(&instruction.primitive))
      coverAxis(gather->axis, -1);
    if (const auto* gather = std::get_if<prim::GatherND>(&instruction.primitive)) {
      const int64_t depth = shape(instruction.operands[1]).back().value();
      for (int64_t i = 0; i < depth; ++i) coverAxis(gather->batchAxes + i, depth == 1 ? -1 : i);
    }
  }

  Dim scalarIn(Slot slot) {
    if (!program_.type(slot).elementCount().is(1)) return {};
    try {
      return trace_.builder().dims(Value(&trace_.builder(), slot))[0];
    } catch (const Error&) {
      return {};
    }
  }

  // One more than the largest of indices that count up; else unknown. `coordinate` picks from the last axis.
  Dim endOfRange(Slot slot, int64_t coordinate) {
    constexpr int mostSteps = 32;
    Dim offset = 0;
    for (int step = 0; step < mostSteps; ++step) {
      const Instruction& instruction = program_.producer(slot);
      const std::vector<Slot>& operands = instruction.operands;
      const auto* binary = std::get_if<prim::Binary>(&instruction.primitive);
      if (holds<prim::Range>(instruction.primitive)) {
        const bool counts = coordinate < 0 && scalarIn(operands[1]).is(1);
        return counts ? offset + scalarIn(operands[0]) + shape(slot)[0] : Dim::unknown();
      }
      if (holds<prim::Reshape, prim::Transpose, prim::Broadcast, prim::Cast>(instruction.primitive)) {
        slot = operands[0];
      } else if (holds<prim::Select>(instruction.primitive)) {
        slot = operands[2];  // As in "i < 0 ? i + size : i".
      } else if (holds<prim::Concat>(instruction.primitive) && coordinate >= 0 &&
                 shape(slot).back().is(std::ssize(operands)) && coordinate < std::ssize(operands)) {
        slot = operands[std::exchange(coordinate, -1)];
      } else if (binary != nullptr && binary->kind == BinaryKind::Add) {
        const int scalar = program_.type(operands[1]).elementCount().is(1) ? 1 : 0;
        offset = offset + scalarIn(operands[scalar]);
        slot = operands[1 - scalar];
      } else {
        break;
      }
    }
    return {};
  }

  ShapeTrace& trace_;
  const Program& program_;
  std::vector<Demand> demands_;
  std::set<std::tuple<std::string, std::string, bool>> seen_;
};

}  // namespace

std::vector<Demand> demandsOf(ShapeTrace& trace) {
  try {
    return DemandFinder(trace).find();
  } catch (const Error& error) {
    if (error.kind == ErrorKind::Limit) return {};  // No run could hold sizes that overflow.
    throw;
  }
}

}  // namespace opscope
