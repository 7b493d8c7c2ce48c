#pragma once

#include "formats/lowering/node_view.h"

// Decision trees in one form, whichever op holds them.
namespace opscope::onnx {

struct Forest {
  // How a feature compares with a threshold. Every test that ONNX has is a choice of child for each.
  enum Outcome : uint8_t { Below, Equal, Above, Missing, OutcomeCount };

  struct Fork {
    int32_t feature = -1;  // Negative for a leaf, which is its own child.
    std::array<int32_t, OutcomeCount> children{};
    double threshold = 0;

    bool isLeaf() const { return feature < 0; }
  };

  // What a leaf gives to one target or class.
  struct Vote {
    int32_t leaf;
    int32_t target;
    double weight;
  };

  std::vector<Fork> forks;
  std::vector<Vote> votes;
  Ints roots;
  bool expectsMissing = false;  // Some fork says where NaN goes.
};

// Of a TreeEnsemble, TreeEnsembleRegressor or TreeEnsembleClassifier. Every position in it has been checked.
Forest readForest(const NodeView& node, int64_t features, int64_t targets);
// A list that may instead be a tensor, in the attribute of that name or of that name with "_as_tensor".
std::vector<double> realsOf(const NodeView& node, const std::string& attribute);

// Both are [rows, targets].
struct Tally {
  Value scores;  // 0 where there was no vote.
  Value voted;
};

// Takes each row of x down every tree, and combines the votes of the leaves that it reaches: Add, Min or Max.
Tally tallyVotes(const Forest& forest, Value x, int64_t targets, ScatterKind kind);

}  // namespace opscope::onnx
