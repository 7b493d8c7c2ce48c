#include <algorithm>
#include <cmath>

#include "formats/onnx/ml/forest.h"
#include "formats/onnx/ml/ml.h"

namespace opscope::onnx {
namespace {

Value treeRows(const NodeView& node) {
  return featureRows(node, node.input(0).dtype() == DType::Float64 ? DType::Float64 : DType::Float32);
}

// Shapes need no trees, and a forest can have millions of nodes.
Value unknownScores(Value x, Dim count, DType dtype) {
  return x.builder().unknown({dtype, Dims{x.dim(0), count}});
}

Value plusBaseValues(const NodeView& node, Value scores) {
  const std::vector<double> base = realsOf(node, "base_values");
  if (base.empty()) return scores;
  if (scores.dim(1).differsFrom(std::ssize(base)))
    malformed("{} base values do not fit {} scores", base.size(), scores.dim(1).toString());
  return scores + scores.builder().constant(Tensor::fromDoubles(scores.dtype(), {std::ssize(base)}, base));
}

enum class Aggregate : uint8_t { Average, Sum, Min, Max };  // TreeEnsemble's numbers.

Aggregate aggregateOf(const NodeView& node) {
  using enum Aggregate;
  if (node.op() != "TreeEnsemble") {
    return choice<Aggregate>(node, "aggregate_function",
                             {{"AVERAGE", Average}, {"SUM", Sum}, {"MIN", Min}, {"MAX", Max}});
  }
  const int64_t code = node.integer("aggregate_function");
  if (code < 0 || code > static_cast<int64_t>(Max)) malformed("there is no aggregate_function {}", code);
  return static_cast<Aggregate>(code);
}

Value treeRegressor(Builder& b, const NodeView& node) {
  const Value x = treeRows(node);
  const int64_t targets = positiveInteger(node, "n_targets");
  const Aggregate aggregate = aggregateOf(node);
  const DType dtype = node.op() == "TreeEnsemble" ? node.input(0).dtype() : DType::Float32;
  if (!b.running()) return unknownScores(x, targets, dtype);
  const Forest forest = readForest(node, x.dim(1).value(), targets);
  const ScatterKind kind = aggregate == Aggregate::Min   ? ScatterKind::Min
                           : aggregate == Aggregate::Max ? ScatterKind::Max
                                                         : ScatterKind::Add;
  auto [scores, voted] = tallyVotes(forest, x, targets, kind);
  if (aggregate == Aggregate::Average) scores = scores / static_cast<double>(forest.roots.size());
  const Value based = plusBaseValues(node, scores);
  if (based == scores || targets == 1) return b.cast(transformed(node, based), dtype);
  if (b.integer(b.reduceAll(ReduceKind::Min, voted)) == 0)
    node.note("as in ONNX Runtime, a target that no leaf gives a weight is 0, without its base value");
  return b.cast(transformed(node, b.select(voted, based, scores)), dtype);
}

// Two classes.

bool noneIsNegative(const Forest& forest) {
  return std::ranges::none_of(forest.votes, [](const Forest::Vote& vote) { return vote.weight < 0; });
}

bool allVoteFor(const Forest& forest, int32_t target) {
  return std::ranges::all_of(forest.votes, [&](const Forest::Vote& vote) { return vote.target == target; });
}

// Weights that are never negative are taken for probabilities.
Value labelBySingleScore(const Forest& forest, Value labels, Value score) {
  Builder& b = score.builder();
  return labelsAt(labels,
                  b.compare(CompareKind::Greater, b.pick(score, 1, 0), noneIsNegative(forest) ? 0.5 : 0));
}

// As exporters write two classes: all votes are for class 0, and their sum is the score of class 1.
Values bySingleScore(const NodeView& node, const Forest& forest, Value labels, Value sums) {
  const Value score = plusBaseValues(node, sums.builder().narrow(sums, 1, 0, 1));
  const bool isLogit = transformOf(node) == Transform::Logistic;
  if (isLogit && noneIsNegative(forest))
    node.note(
        "as in ONNX Runtime, the label changes at a logit of 0.5, not 0, because no weight is negative");
  return {labelBySingleScore(forest, labels, score),
          pairedScores(node, score, noneIsNegative(forest) && !isLogit)};
}

// ONNX Runtime fits every other layout into that one, with odd results.
Values byTwoScores(const NodeView& node, const Forest& forest, Value labels, Value sums) {
  Builder& b = sums.builder();
  node.note(
      "ONNX does not define two classes with two scores or two base values; this is ONNX Runtime's result, "
      "whose label need not have the higher score");
  const std::vector<double> base = realsOf(node, "base_values");
  if (base.size() > 2) malformed("{} base values do not fit 2 classes", base.size());
  const bool onlyFirst = allVoteFor(forest, 0);
  const bool onlySecond = allVoteFor(forest, 1);
  Value first = b.narrow(sums, 1, 0, 1);
  Value second = b.narrow(sums, 1, 1, 1);
  if (base.size() == 2 && !onlyFirst) {
    second = first + base[1];
    if (!onlySecond) first = -second;
  } else if (!base.empty() && !onlySecond) {
    first = first + base[0];
  }
  const Value scores = transformed(node, b.concat({first, second}, 1));
  if (onlyFirst || onlySecond)
    return {labelBySingleScore(forest, labels, onlyFirst ? first : second), scores};
  const Value position = b.compare(CompareKind::Greater, b.pick(second, 1, 0), 0.0);
  return {labels.dtype() == DType::String ? labelsAt(labels, position) : b.cast(position, DType::Int64),
          scores};
}

Values classify(Builder& b, const NodeView& node, Value x, Value labels) {
  const int64_t classes = labels.size().value();
  const Forest forest = readForest(node, x.dim(1).value(), classes);
  const Tally tally = tallyVotes(forest, x, classes, ScatterKind::Add);
  const size_t baseCount = realsOf(node, "base_values").size();
  if (classes == 2) {
    return allVoteFor(forest, 0) && baseCount < 2 ? bySingleScore(node, forest, labels, tally.scores)
                                                  : byTwoScores(node, forest, labels, tally.scores);
  }
  if (classes == 1) node.note("its only class is the label; ONNX Runtime reads past the list of labels");
  const Value scores = plusBaseValues(node, tally.scores);
  // A class without a vote or a base value cannot win.
  const Value contenders = baseCount > 0 ? scores : b.select(tally.voted, scores, b.scalarLike(x, -INFINITY));
  return {labelsAt(labels, bestClass(contenders)), transformed(node, scores)};
}

Values treeClassifier(Builder& b, const NodeView& node) {
  const Value x = treeRows(node);
  const Value labels = classLabels(b, node);
  if (!b.running())
    return {b.unknown({labels.dtype(), Dims{x.dim(0)}}), unknownScores(x, labels.size(), DType::Float32)};
  const Values results = classify(b, node, x, labels);
  return {results[0], b.cast(results[1], DType::Float32)};
}

}  // namespace

void addTrees(RuleTable& rules) {
  rules.add(mlDomain, "TreeEnsemble", treeRegressor);
  rules.add(mlDomain, "TreeEnsembleClassifier", treeClassifier);
  rules.add(mlDomain, "TreeEnsembleRegressor", treeRegressor);
}

}  // namespace opscope::onnx
