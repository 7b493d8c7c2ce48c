#pragma once

#include <map>
#include <set>

#include "analysis/diff/pairing.h"

namespace opscope {

// One model while its tensors are being paired: which are, and where the others stand among those.
class PairingSide {
 public:
  using Place = std::set<size_t>;  // Groups.

  explicit PairingSide(const Sketched& sketched);

  bool isPaired(size_t tensor) const { return group[tensor].has_value(); }
  // Masks, a dynamic quantizer's integers and its scales are computed in too many ways to tell a place by.
  bool isPlumbing(size_t tensor) const { return isPlumbing_[tensor]; }
  // The pairs that a tensor directly follows. Nothing if an unpaired tensor lies between, or with `loosely`,
  // an unpaired product: one model may have an activation or a reshape that the other lacks.
  std::optional<Place> placeOf(size_t tensor, bool loosely = false) const;
  // The tensor, and the unpaired ones that follow it one by one in its shape, as a bias and an activation do.
  size_t lengthOfChain(size_t first) const;
  // Whether `later` is the tensor, or is computed from it within reach.
  bool leadsTo(size_t tensor, size_t later) const;
  // Also if it only scales a quantized product's sums.
  bool endsProduct(size_t tensor) const;
  std::string_view opOf(size_t tensor) const;

  const TensorSource& source;
  const std::vector<SourceTensor>& tensors;
  std::vector<std::optional<size_t>> group;  // Paired tensors with the same values share one.
  std::vector<bool> isMask;                  // As in Pairing.
  std::vector<std::vector<size_t>> children;
  std::map<int64_t, std::vector<size_t>> bySize;

 private:
  std::vector<size_t> lookBack(size_t tensor, bool loosely, std::vector<size_t>* passed) const;
  bool hidesPlace(size_t tensor, bool loosely) const;

  std::vector<bool> isPlumbing_;
};

}  // namespace opscope
