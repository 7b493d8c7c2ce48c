#include "analysis/diff/pairing_side.h"

#include <algorithm>

namespace opscope {

PairingSide::PairingSide(const Sketched& sketched)
    : source(sketched.source),
      tensors(source.tensors),
      group(tensors.size()),
      isMask(tensors.size()),
      children(tensors.size()),
      isPlumbing_(tensors.size()) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    const SourceTensor& tensor = tensors[i];
    const int64_t size = product(tensor.shape);
    const bool isPlain =
        !sketched.sketches.empty() && tensor.isAvailable && sketched.sketches[i][0].isPlain && size > 2;
    const bool fromMasks =
        std::ranges::all_of(tensor.parents, [&](size_t parent) -> bool { return isMask[parent]; });
    const bool castsLabel = tensor.parents.size() == 1 && tensors[tensor.parents[0]].isLabel() &&
                            !tensor.nodes.empty() && changesEncoding(nodeAt(*source.model, tensor.nodes[0]));
    isMask[i] = tensor.weights < Precision::Quantized && (tensor.isLabel() || (isPlain && fromMasks));
    isPlumbing_[i] = !tensor.isAvailable || isMask[i] || tensor.isLabel() || size == 1 || castsLabel;
    if (tensor.isAvailable) bySize[size].push_back(i);
    for (const size_t parent : tensor.parents) children[parent].push_back(i);
  }
}

bool PairingSide::hidesPlace(size_t tensor, bool loosely) const {
  return !isPaired(tensor) && !isPlumbing(tensor) && (!loosely || tensors[tensor].isProduct);
}

std::vector<size_t> PairingSide::lookBack(size_t tensor, bool loosely, std::vector<size_t>* passed) const {
  ptrdiff_t budget = threshold::reach + std::ssize(tensors[tensor].parents);
  return source.nearest(
      tensor, [&](size_t other) { return --budget < 0 || isPaired(other) || hidesPlace(other, loosely); },
      passed);
}

std::optional<PairingSide::Place> PairingSide::placeOf(size_t tensor, bool loosely) const {
  // Most tensors past a fault fail here, at no cost.
  if (std::ranges::any_of(tensors[tensor].parents,
                          [&](size_t parent) { return hidesPlace(parent, loosely); }))
    return std::nullopt;
  Place place;
  for (const size_t other : lookBack(tensor, loosely, nullptr)) {
    if (!isPaired(other)) return std::nullopt;
    if (isMask[tensor] || !isMask[other]) place.insert(*group[other]);
  }
  return place;
}

size_t PairingSide::lengthOfChain(size_t first) const {
  const auto continues = [&](size_t next) {
    const SourceTensor& tensor = tensors[next];
    return !isPaired(next) && tensor.parents == std::vector{next - 1} &&
           tensor.shape == tensors[first].shape && !tensor.isProduct && !isPlumbing(next);
  };
  size_t end = first + 1;
  while (end < tensors.size() && end - first < threshold::longestFusion && continues(end)) ++end;
  return end - first;
}

bool PairingSide::leadsTo(size_t tensor, size_t later) const {
  ptrdiff_t budget = threshold::reach;
  const auto isFarEnough = [&](size_t other) { return other <= tensor || --budget < 0; };
  return later == tensor || std::ranges::count(source.nearest(later, isFarEnough, nullptr), tensor) > 0;
}

bool PairingSide::endsProduct(size_t tensor) const {
  std::vector<size_t> passed;
  lookBack(tensor, false, &passed);
  return std::ranges::any_of(passed, [&](size_t other) { return tensors[other].isProduct; });
}

std::string_view PairingSide::opOf(size_t tensor) const {
  if (tensors[tensor].nodes.empty()) return "";
  return nodeAt(*source.model, tensors[tensor].nodes[0]).op;
}

}  // namespace opscope
