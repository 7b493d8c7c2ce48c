#include "analysis/slot_walk.h"

#include <algorithm>

#include "base/error.h"
#include "engine/chain.h"

namespace opscope {
namespace {

constexpr Slot unread = -1;
constexpr Slot readByMany = -2;

// Such a constant is not expanded as long as it is part of its reader's piece.
bool staysCompact(const Primitive& primitive) {
  const auto* constant = std::get_if<prim::Constant>(&primitive);
  return constant != nullptr && (constant->data.size() == 1 || constant->data.repeatedElement().valid() ||
                                 constant->data.codec() != nullptr);
}

std::vector<bool> findConstants(const Program& program) {
  std::vector<bool> constant(program.slots.size());
  for (Slot slot = 0; slot < std::ssize(constant); ++slot) {
    const Instruction& instruction = program.producer(slot);
    constant[slot] = !std::holds_alternative<prim::Input>(instruction.primitive) &&
                     std::all_of(instruction.operands.begin(), instruction.operands.end(),
                                 [&](Slot operand) -> bool { return constant[operand]; });
  }
  return constant;
}

}  // namespace

SlotWalk::SlotWalk(const Program& program, Executor& executor, const std::vector<Slot>& watched, int lanes,
                   const Task& task)
    : program_(program), executor_(executor), lanes_(lanes), task_(task) {
  divide(watched);
}

// A slot belongs to the piece that reads it. One that several pieces read ends a piece of its own.
void SlotWalk::divide(const std::vector<Slot>& watched) {
  const std::vector<bool> constant = findConstants(program_);
  std::vector<Slot> owner(program_.slots.size(), unread);
  for (const Slot slot : watched) {
    ++pieces_[slot].uses;
    owner[slot] = readByMany;
  }
  for (auto slot = static_cast<Slot>(owner.size()); slot-- > 0;) {
    if (owner[slot] == unread) continue;
    const Instruction& instruction = program_.producer(slot);
    if (owner[slot] == readByMany) {
      owner[slot] = slot;
      if (!staysCompact(instruction.primitive)) pieces_.try_emplace(slot);
    }
    for (const Slot operand : instruction.operands) {
      // Lanes share a product's weights, rather than each reading and decoding them. If the executor keeps
      // them, it has them packed too.
      const bool isShared = lanes_ > 1 && !executor_.keepsWeights() && constant[operand] &&
                            familyOf(instruction.primitive) == Family::Product;
      const bool isOwn = owner[operand] == unread || owner[operand] == owner[slot];
      owner[operand] = isOwn && !isShared ? owner[slot] : readByMany;
    }
  }
  for (Slot slot = 0; slot < std::ssize(owner); ++slot) {
    if (owner[slot] == unread) continue;
    for (const Slot operand : program_.producer(slot).operands) {
      if (owner[operand] == operand && pieces_.contains(operand))
        pieces_.at(owner[slot]).starts.push_back(operand);
    }
  }
  for (auto& [slot, piece] : pieces_) {
    // Weights come last, so that they do not wait in memory for a long branch.
    std::sort(piece.starts.begin(), piece.starts.end(), [&](Slot a, Slot b) {
      return std::pair<bool, Slot>(constant[a], a) < std::pair<bool, Slot>(constant[b], b);
    });
    piece.starts.erase(std::unique(piece.starts.begin(), piece.starts.end()), piece.starts.end());
    for (const Slot start : piece.starts) ++pieces_.at(start).uses;
  }
}

const StoredResult& SlotWalk::value(Slot slot, int lane) {
  require(slot);
  return pieces_.at(slot).lanes[lane];
}

void SlotWalk::replace(Slot slot, int lane, StoredResult value) {
  require(slot);
  pieces_.at(slot).lanes[lane] = std::move(value);
}

void SlotWalk::release(Slot slot) {
  Piece& piece = pieces_.at(slot);
  if (--piece.uses > 0) return;
  piece.lanes = std::vector<StoredResult>();
  if (onDropped) onDropped(slot);
}

// With a stack of its own, since a chain may be a million pieces long.
void SlotWalk::require(Slot slot) {
  if (!pieces_.at(slot).lanes.empty()) return;
  std::vector<std::pair<Slot, size_t>> pending = {{slot, 0}};
  while (!pending.empty()) {
    auto& [current, next] = pending.back();
    const std::vector<Slot>& starts = pieces_.at(current).starts;
    if (next == starts.size()) {
      compute(current);
      pending.pop_back();
    } else if (const Slot start = starts[next++]; pieces_.at(start).lanes.empty()) {
      pending.emplace_back(start, 0);
    }
  }
}

void SlotWalk::compute(Slot slot) {
  Piece& piece = pieces_.at(slot);
  const auto startAlike = [&](int a, int b) {
    return std::all_of(piece.starts.begin(), piece.starts.end(), [&](Slot start) {
      const std::vector<StoredResult>& lanes = pieces_.at(start).lanes;
      return lanes[a].buffer.data() == lanes[b].buffer.data() && lanes[a].order == lanes[b].order;
    });
  };
  std::vector<StoredResult> results;
  for (int lane = 0; lane < lanes_; ++lane) {
    int same = 0;
    while (same < lane && lane < piece.firstSkipped && !startAlike(same, lane)) ++same;
    const KnownResults known = [&](Slot other) -> const StoredResult* {
      const auto found = pieces_.find(other);
      return found == pieces_.end() || found->second.lanes.empty() ? nullptr : &found->second.lanes[lane];
    };
    try {
      results.push_back(same < lane ? results[same] : executor_.evaluateFrom(slot, known, task_));
    } catch (const Error& error) {
      if (lane == 0 || error.isOfTheMachine()) throw;
      laneFailures.emplace_back(error.what());
      results.push_back(results[0]);
    }
  }
  piece.lanes = std::move(results);
  if (onComputed) onComputed(slot);
  for (const Slot start : piece.starts) release(start);
}

}  // namespace opscope
