#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/onnx/ml/forest.h"

namespace opscope::onnx {
namespace {

// In the order of TreeEnsemble's numbers for them.
enum class Test : uint8_t { AtMost, Below, AtLeast, Above, Equal, Unequal, Member, Leaf };

Test testNamed(const std::string& name) {
  constexpr auto names = std::to_array<std::string_view>(
      {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "", "LEAF"});
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end() || name.empty()) unsupported("the mode {} is not implemented", inQuotes(name));
  return static_cast<Test>(found - names.begin());
}

bool passes(Test test, double x, double threshold) {
  switch (test) {
    case Test::AtMost: return x <= threshold;
    case Test::Below: return x < threshold;
    case Test::AtLeast: return x >= threshold;
    case Test::Above: return x > threshold;
    case Test::Unequal: return x != threshold;
    default: return x == threshold;
  }
}

int32_t checked(int64_t position, int64_t count, std::string_view what) {
  if (position < 0 || position >= std::min<int64_t>(count, INT32_MAX))
    malformed("a tree has the {} {}, but there are {}", what, position, count);
  return static_cast<int32_t>(position);
}

template <class List>
List ofLength(List list, size_t length, std::string_view attribute) {
  if (list.size() != length) malformed("{} has {} entries, not {}", attribute, list.size(), length);
  return list;
}

Ints column(const NodeView& node, const std::string& attribute, size_t length) {
  return ofLength(node.ints(attribute), length, attribute);
}

// The lists that every tree op has, with an entry for each of its nodes.
class Splits {
 public:
  Splits(const NodeView& node, const std::string& thresholds, int64_t featureCount)
      : featureCount_(featureCount),
        features_(node.ints("nodes_featureids")),
        thresholds_(ofLength(realsOf(node, thresholds), size(), thresholds)),
        missingPasses_(node.ints("nodes_missing_value_tracks_true", {})) {
    missingPasses_.resize(size());
  }

  size_t size() const { return features_.size(); }

  Forest::Fork fork(size_t i, Test test, int32_t ifTrue, int32_t ifFalse) const {
    const double probe = std::isnan(thresholds_[i]) ? NAN : 0;
    const auto child = [&](double x) { return passes(test, x, probe) ? ifTrue : ifFalse; };
    return {checked(features_[i], featureCount_, "feature"),
            {child(-1), child(0), child(1), missingPasses_[i] != 0 ? ifTrue : child(NAN)},
            thresholds_[i]};
  }

 private:
  int64_t featureCount_;
  Ints features_;
  std::vector<double> thresholds_;
  Ints missingPasses_;
};

int32_t nextPosition(const Forest& forest) { return checked(std::ssize(forest.forks), INT32_MAX, "node"); }

void addLeaf(Forest& forest) {
  const int32_t self = nextPosition(forest);
  forest.forks.push_back({.children = {self, self, self, self}});
}

// The first ops name a node by its tree's number and its own.
class NodeNames {
 public:
  NodeNames(const Ints& trees, const Ints& numbers) {
    for (size_t i = 0; i < trees.size(); ++i)
      sorted_.push_back({trees[i], numbers[i], static_cast<int64_t>(i)});
    if (!std::is_sorted(sorted_.begin(), sorted_.end())) std::sort(sorted_.begin(), sorted_.end());
    for (size_t i = 1; i < sorted_.size(); ++i) {
      if (sorted_[i][0] == sorted_[i - 1][0] && sorted_[i][1] == sorted_[i - 1][1])
        malformed("tree {} has two nodes {}", sorted_[i][0], sorted_[i][1]);
    }
  }

  int32_t find(int64_t tree, int64_t number) const {
    const auto found = std::lower_bound(sorted_.begin(), sorted_.end(), Entry{tree, number, 0});
    if (found == sorted_.end() || (*found)[0] != tree || (*found)[1] != number)
      malformed("tree {} has no node {}", tree, number);
    return static_cast<int32_t>((*found)[2]);
  }

 private:
  using Entry = std::array<int64_t, 3>;  // The tree, the number and the position.

  std::vector<Entry> sorted_;
};

void readNamedVotes(const NodeView& node, const NodeNames& names, int64_t targetCount, Forest& forest) {
  const std::string kind = node.op() == "TreeEnsembleClassifier" ? "class" : "target";
  const std::vector<double> weights = realsOf(node, kind + "_weights");
  const Ints trees = column(node, kind + "_treeids", weights.size());
  const Ints leaves = column(node, kind + "_nodeids", weights.size());
  const Ints targets = column(node, kind + "_ids", weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    const int32_t leaf = names.find(trees[i], leaves[i]);
    // Early exporters gave weights to inner nodes too.
    if (forest.forks[leaf].isLeaf())
      forest.votes.push_back({leaf, checked(targets[i], targetCount, kind), weights[i]});
  }
}

Forest readNamedNodes(const NodeView& node, int64_t features, int64_t targets) {
  const Splits splits(node, "nodes_values", features);
  const Ints trees = column(node, "nodes_treeids", splits.size());
  const NodeNames names(trees, column(node, "nodes_nodeids", splits.size()));
  const Ints ifTrue = column(node, "nodes_truenodeids", splits.size());
  const Ints ifFalse = column(node, "nodes_falsenodeids", splits.size());
  const std::vector<std::string> modes = ofLength(node.texts("nodes_modes"), splits.size(), "nodes_modes");
  Forest forest;
  Ints started;
  for (size_t i = 0; i < splits.size(); ++i) {
    if (i == 0 || trees[i] != trees[i - 1]) {
      forest.roots.push_back(nextPosition(forest));
      started.push_back(trees[i]);
    }
    if (const Test test = testNamed(modes[i]); test == Test::Leaf) {
      addLeaf(forest);
    } else {
      forest.forks.push_back(
          splits.fork(i, test, names.find(trees[i], ifTrue[i]), names.find(trees[i], ifFalse[i])));
    }
  }
  std::sort(started.begin(), started.end());
  if (const auto twice = std::adjacent_find(started.begin(), started.end()); twice != started.end())
    unsupported("the nodes of tree {} are not listed together", *twice);
  readNamedVotes(node, names, targets, forest);
  return forest;
}

// Turns a test of equality into a binary search among sorted members.
Forest::Fork searchAmong(std::span<const double> members, Forest::Fork equality, Forest& forest) {
  const auto side = [&](std::span<const double> part) {
    if (part.empty()) return equality.children[Forest::Below];
    forest.forks.push_back(searchAmong(part, equality, forest));
    return nextPosition(forest) - 1;
  };
  const size_t middle = members.size() / 2;
  Forest::Fork fork = equality;
  fork.threshold = members.empty() ? 0 : members[middle];
  fork.children[Forest::Below] = side(members.first(middle));
  if (members.empty()) fork.children[Forest::Equal] = fork.children[Forest::Below];
  if (!members.empty()) fork.children[Forest::Above] = side(members.subspan(middle + 1));
  return fork;
}

// TreeEnsemble lists inner nodes and leaves apart. Here the leaves come after.
Forest readListedNodes(const NodeView& node, int64_t features, int64_t targetCount) {
  const Splits splits(node, "nodes_splits", features);
  const auto innerCount = static_cast<int64_t>(splits.size());
  const std::vector<double> weights = realsOf(node, "leaf_weights");
  const Ints targets = column(node, "leaf_targetids", weights.size());
  Forest forest{.forks = std::vector<Forest::Fork>(splits.size())};
  for (size_t i = 0; i < weights.size(); ++i) {
    forest.votes.push_back({nextPosition(forest), checked(targets[i], targetCount, "target"), weights[i]});
    addLeaf(forest);
  }
  for (const int64_t root : node.ints("tree_roots"))
    forest.roots.push_back(checked(root, innerCount, "node"));
  const auto childrenOn = [&](const std::string& side) {
    const Ints areLeaves = column(node, "nodes_" + side + "leafs", splits.size());
    std::vector<int32_t> children;
    for (const int64_t child : column(node, "nodes_" + side + "nodeids", splits.size())) {
      children.push_back(areLeaves[children.size()] != 0
                             ? forest.votes[checked(child, std::ssize(weights), "leaf")].leaf
                             : checked(child, innerCount, "node"));
    }
    return children;
  };
  const std::vector<int32_t> ifTrue = childrenOn("true");
  const std::vector<int32_t> ifFalse = childrenOn("false");
  const Ints modes = ofLength(node.weight("nodes_modes").load().toInts(), splits.size(), "nodes_modes");
  std::vector<double> members = realsOf(node, "membership_values");  // NaN ends each node's.
  auto first = members.begin();
  for (size_t i = 0; i < splits.size(); ++i) {
    const auto test = static_cast<Test>(checked(modes[i], static_cast<int64_t>(Test::Leaf), "mode"));
    Forest::Fork fork = splits.fork(i, test, ifTrue[i], ifFalse[i]);
    if (test == Test::Member) {
      if (first == members.end()) malformed("membership_values has too few sets");
      const auto end = std::find_if(first, members.end(), [](double member) { return std::isnan(member); });
      std::sort(first, end);
      fork.children[Forest::Equal] = ifTrue[i];
      fork = searchAmong({first, end}, fork, forest);
      first = end == members.end() ? end : end + 1;
    }
    forest.forks[i] = fork;
  }
  return forest;
}

}  // namespace

std::vector<double> realsOf(const NodeView& node, const std::string& attribute) {
  for (const std::string& name : {attribute + "_as_tensor", attribute}) {
    if (const auto* tensor = node.has(name) ? std::get_if<Weight>(&node.attribute(name)) : nullptr)
      return tensor->load().toDoubles();
  }
  return node.has(attribute) ? node.numbers(attribute) : std::vector<double>();
}

Forest readForest(const NodeView& node, int64_t features, int64_t targets) {
  Forest forest = node.op() == "TreeEnsemble" ? readListedNodes(node, features, targets)
                                              : readNamedNodes(node, features, targets);
  forest.expectsMissing =
      std::ranges::any_of(node.ints("nodes_missing_value_tracks_true", {}), std::identity());
  return forest;
}

}  // namespace opscope::onnx
