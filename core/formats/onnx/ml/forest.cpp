#include "formats/onnx/ml/forest.h"

#include <algorithm>
#include <cmath>

#include "formats/lowering/layers/activations.h"
#include "formats/onnx/ml/ml.h"

// All rows go down many trees at once, a level at a time, so the program grows with the depth alone.
namespace opscope::onnx {
namespace {

// Trees are taken in groups whose tensors have about this many elements, which bounds the memory.
constexpr int64_t elementsPerGroup = 1 << 18;

// For each fork, the most steps from it to a leaf. Forks may share children.
std::vector<int32_t> heightsOf(const Forest& forest) {
  constexpr int32_t unseen = -2;
  constexpr int32_t onPath = -1;
  std::vector<int32_t> heights(forest.forks.size(), unseen);
  for (const int64_t root : forest.roots) {
    for (Ints path = {root}; !path.empty();) {
      const Forest::Fork& fork = forest.forks[path.back()];
      int32_t& height = heights[path.back()] = onPath;
      const auto isPending = [&](int32_t child) { return !fork.isLeaf() && heights[child] < 0; };
      if (const auto* child = std::ranges::find_if(fork.children, isPending); child != fork.children.end()) {
        if (heights[*child] == onPath) malformed("a tree leads back to one of its own nodes");
        path.push_back(*child);
        continue;
      }
      for (const int32_t child : fork.children) height = std::max(height, heights[child] + 1);
      height = fork.isLeaf() ? 0 : height;
      path.pop_back();
    }
  }
  return heights;
}

class ForkTables {
 public:
  ForkTables(Builder& b, const Forest& forest, DType dtype) : expectsMissing_(forest.expectsMissing) {
    std::vector<int32_t> features;
    std::vector<int32_t> children;
    std::vector<double> thresholds;
    for (const Forest::Fork& fork : forest.forks) {
      features.push_back(std::max(fork.feature, 0));
      children.insert(children.end(), fork.children.begin(), fork.children.end());
      thresholds.push_back(fork.threshold);
    }
    features_ = b.constant(Tensor::of({std::ssize(features)}, features));
    children_ = b.constant(Tensor::of({std::ssize(children)}, children));
    thresholds_ = b.constant(Tensor::fromDoubles(dtype, {std::ssize(thresholds)}, thresholds));
  }

  // `forks` is [rows, trees].
  Value stepDown(Value x, Value forks) const {
    Builder& b = x.builder();
    const Value feature = b.gather(x, b.gather(features_, forks, 0), 1, 1);
    const Value threshold = b.gather(thresholds_, forks, 0);
    Value outcome = b.fromDim(Forest::Equal);
    outcome = b.select(b.compare(CompareKind::Less, feature, threshold), b.fromDim(Forest::Below), outcome);
    outcome =
        b.select(b.compare(CompareKind::Greater, feature, threshold), b.fromDim(Forest::Above), outcome);
    outcome = expectsMissing_ ? b.select(isPresent(feature), outcome, b.fromDim(Forest::Missing))
                              : b.select(isNan(feature), b.fromDim(Forest::Missing), outcome);
    return b.cast(b.gather(children_, forks * b.fromDim(Forest::OutcomeCount) + outcome, 0), DType::Int64);
  }

 private:
  bool expectsMissing_;
  Value features_;
  Value thresholds_;
  Value children_;
};

// The votes in the order of their leaves, after one blank that changes no score.
class VoteTables {
 public:
  VoteTables(Builder& b, const Forest& forest, DType dtype, double blank) {
    Ints starts(forest.forks.size() + 1, 0);
    for (const Forest::Vote& vote : forest.votes) width_ = std::max(width_, ++starts[vote.leaf + 1]);
    starts[0] = 1;
    for (size_t i = 1; i < starts.size(); ++i) starts[i] += starts[i - 1];
    starts_ = intVector(b, starts);
    Ints targets(forest.votes.size() + 1, 0);
    std::vector<double> weights(targets.size(), blank);
    for (const Forest::Vote& vote : forest.votes) {
      targets[starts[vote.leaf]] = vote.target;
      weights[starts[vote.leaf]++] = vote.weight == 0 ? 0 : vote.weight;
    }
    targets_ = intVector(b, targets);
    weights_ = b.constant(Tensor::fromDoubles(dtype, {std::ssize(weights)}, weights));
  }

  int64_t width() const { return width_; }  // The most votes that one leaf has.

  // Votes count in the order of the trees, as in ONNX Runtime: a tie between classes can hang on rounding.
  Value count(Value scores, Value leaves, ScatterKind kind) const {
    Builder& b = scores.builder();
    const auto startOf = [&](Value leaf) { return b.unsqueeze(b.gather(starts_, leaf, 0), {2}); };
    const Value all = startOf(leaves) + b.iota(DType::Int64, width_);
    const Value own = b.select(b.compare(CompareKind::Less, all, startOf(leaves + 1.0)), all, b.fromDim(0));
    const Value votes = b.reshape(own, {leaves.dim(0), leaves.dim(1) * width_});
    return b.scatterElements(scores, b.gather(targets_, votes, 0), b.gather(weights_, votes, 0), 1, kind);
  }

 private:
  int64_t width_ = 1;
  Value starts_;
  Value targets_;
  Value weights_;
};

}  // namespace

Tally tallyVotes(const Forest& forest, Value x, int64_t targets, ScatterKind kind) {
  Builder& b = x.builder();
  // A score keeps this value only if it gets no vote, since no weight is left as a negative zero.
  const double blank = kind == ScatterKind::Add ? -0.0 : kind == ScatterKind::Min ? HUGE_VAL : -HUGE_VAL;
  const std::vector<int32_t> heights = heightsOf(forest);
  const ForkTables forks(b, forest, x.dtype());
  const VoteTables votes(b, forest, x.dtype(), blank);
  const int64_t rows = x.dim(0).value();
  const int64_t groupSize =
      std::max<int64_t>(elementsPerGroup / votes.width() / std::max<int64_t>(rows, 1), 1);
  Value scores = b.full(x.dtype(), {rows, targets}, blank);
  for (auto first = forest.roots.begin(); first != forest.roots.end();) {
    const Ints roots(first, first + std::min(groupSize, forest.roots.end() - first));
    first += std::ssize(roots);
    int32_t depth = 0;
    for (const int64_t root : roots) depth = std::max(depth, heights[root]);
    Value reached = b.broadcast(intVector(b, roots), {rows, std::ssize(roots)});
    for (int32_t level = 0; level < depth; ++level) reached = forks.stepDown(x, reached);
    scores = votes.count(scores, reached, kind);
  }
  const DType bits = x.dtype() == DType::Float64 ? DType::Int64 : DType::Int32;
  const Value voted =
      b.compare(CompareKind::NotEqual, b.bitcast(scores, bits), b.bitcast(b.scalarLike(x, blank), bits));
  return {b.select(voted, scores, b.scalarLike(x, 0)), voted};
}

}  // namespace opscope::onnx
