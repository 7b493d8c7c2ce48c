#pragma once

#include <map>

#include "analysis/nan/influence.h"
#include "analysis/slot_walk.h"

namespace opscope {

// Where non-finite values appear although none came in, in the program's terms.
struct TrackedOrigin {
  Slot piece = -1;
  bool fromMask = false;
  bool leavesPiece = false;  // Otherwise it is a node's own business, as in a branch that Select drops.
  double unrounded = 0;      // The magnitude that a cast could not hold,
  DType narrowType = DType::Unknown;  // and the type that it cast to.
  std::optional<Element> example;     // Of the piece's result,
  std::vector<Element> causes;        // and what that was computed from.
  Slot hiddenAt = -1;
};

// NaN or Inf is in or at a prim::Loop. Only the unrolled program can tell where it begins and what it reaches.
struct NonFiniteInLoop {};

// Follows the influence of NaN and Inf through the pieces of a walk. It computes a piece again, primitive by
// primitive, only if such values enter or leave it.
class OriginTracker {
 public:
  OriginTracker(const Program& program, SlotWalk& walk, Device& device);

  // For each piece as it is computed. `isStored`: it is a weight or an input, not a node's result.
  void follow(Slot piece, bool holdsNonFinite, bool isStored);
  void forget(Slot piece) { influences_.erase(piece); }
  // The mark to blame for what the piece holds; 0 if it holds nothing worse than masks.
  float worstMark(Slot piece);

  std::vector<TrackedOrigin> origins;

 private:
  Tensor valuesOf(Slot piece);
  std::vector<Slot> slotsOf(Slot piece) const;
  std::vector<Tensor> operandsOf(Slot slot) const;
  std::vector<Element> causesOf(const Element& element) const;
  bool isMadeOfMasks(const Element& example) const;
  float addOrigin(const Element& example, bool fromMask);
  void describeOrigins(size_t first, const Influence& influence);

  const Program& program_;
  SlotWalk& walk_;
  Device& device_;
  std::map<Slot, Influence> influences_;
  // Of the piece that is being followed.
  Slot piece_ = -1;
  bool isStored_ = false;
  std::map<Slot, Tensor> values_;
};

}  // namespace opscope
