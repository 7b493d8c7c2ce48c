#include <cfloat>

#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/onnx/ml/ml.h"

namespace opscope::onnx {
namespace {

Value floatsOfShape(Builder& b, const NodeView& node, std::string_view attribute, const Dims& shape) {
  const Value list = floatsOf(b, node, attribute);
  if (list.size().differsFrom(product(shape))) {
    malformed("{} has {} entries, which do not fit the shape {}", attribute, list.size().toString(),
              toString(shape));
  }
  return b.reshape(list, shape);
}

// As a product, so that nothing of size rows * vectors * features is made. Its terms cancel, hence float64.
Value squaredDistances(Builder& b, Value x, Value vectors) {
  x = b.cast(b.clamp(x, -FLT_MAX, FLT_MAX), DType::Float64);
  vectors = b.cast(vectors, DType::Float64);
  const Value squares =
      b.reduce(ReduceKind::Sum, x * x, {1}, true) + b.reduce(ReduceKind::Sum, vectors * vectors, {1}, false);
  return b.cast(relu(squares - b.matMul(x, vectors, false, true) * 2.0), DType::Float32);
}

// [rows, support vectors]
Value kernelValues(Builder& b, const NodeView& node, Dim count) {
  enum class Kernel : uint8_t { Linear, Polynomial, Radial, Sigmoid };
  using enum Kernel;
  const auto kernel = choice<Kernel>(
      node, "kernel_type", {{"LINEAR", Linear}, {"POLY", Polynomial}, {"RBF", Radial}, {"SIGMOID", Sigmoid}});
  const Value x = featureRows(node);
  const Value vectors = floatsOfShape(b, node, "support_vectors", {count, x.dim(1)});
  if (kernel == Linear) return b.matMul(x, vectors, false, true);
  const std::vector<double> parameters = node.numbers("kernel_params");  // Gamma, a constant, the degree.
  if (parameters.size() != 3) malformed("kernel_params needs 3 entries");
  if (kernel == Radial) return b.unary(UnaryKind::Exp, squaredDistances(b, x, vectors) * -parameters[0]);
  const Value affine = b.matMul(x, vectors, false, true) * parameters[0] + parameters[1];
  return kernel == Sigmoid ? b.unary(UnaryKind::Tanh, affine)
                           : b.binary(BinaryKind::Pow, affine, parameters[2]);
}

// Each of `count` scores weighs all the terms.
Value weighedSums(Builder& b, const NodeView& node, Value terms, Dim count) {
  const Value weights = floatsOfShape(b, node, "coefficients", {count, terms.dim(1)});
  return b.matMul(terms, weights, false, true) + b.narrow(floatsOf(b, node, "rho"), 0, 0, 1);
}

Value regressor(Builder& b, const NodeView& node) {
  const int64_t count = node.integer("n_supports");
  const Value y = weighedSums(b, node, count > 0 ? kernelValues(b, node, count) : featureRows(node), 1);
  noteTransformIgnored(node);
  if (!node.flag("one_class")) return y;
  return b.select(b.compare(CompareKind::Greater, y, 0.0), b.scalarLike(y, 1), b.scalarLike(y, -1));
}

// One contest for each two classes, in the order (0, 1), (0, 2), ... (1, 2), ...
struct Contests {
  Value first;  // Classes.
  Value second;
};

Contests contestsAmong(Builder& b, int64_t classes) {
  Ints first;
  Ints second;
  for (int64_t i = 0; i < classes; ++i) {
    for (int64_t j = i + 1; j < classes; ++j) {
      first.push_back(i);
      second.push_back(j);
    }
  }
  return {intVector(b, first), intVector(b, second)};
}

// A margin is positive where the first class wins. Each support vector has a coefficient for each class but
// its own.
Value contestMargins(Builder& b, const NodeView& node, const Ints& counts, const Contests& contests) {
  Dim total = 0;
  for (const int64_t count : counts) total = total + count;
  const int64_t rivals = std::ssize(counts) - 1;
  const Values kernels = b.split(kernelValues(b, node, total), 1, toDims(counts));
  const Values weights = b.split(floatsOfShape(b, node, "coefficients", {rivals, total}), 1, toDims(counts));
  Values byClass;
  for (size_t i = 0; i < counts.size(); ++i) byClass.push_back(b.matMul(kernels[i], weights[i], false, true));
  const Value shares = b.concat(byClass, 1);
  return b.gather(shares, contests.first * b.fromDim(rivals) + contests.second - 1.0, 1) +
         b.gather(shares, contests.second * b.fromDim(rivals) + contests.first, 1) + floatsOf(b, node, "rho");
}

Value mostVotes(Builder& b, Value margins, const Contests& contests, int64_t classes) {
  const Value winners =
      b.select(b.compare(CompareKind::Greater, margins, 0.0), contests.first, contests.second);
  const Value votes = b.scatterElements(b.full(DType::Int64, {margins.dim(0), classes}, 0), winners,
                                        b.full(DType::Int64, winners.shape(), 1), 1, ScatterKind::Add);
  return b.argReduce(true, votes, 1, false);
}

// Wu, Lin and Weng's second method, which minimises p . Q p one class at a time. `beats` is
// [rows, classes, classes]. LIBSVM stops early, so its rule for stopping is part of the result.
Value coupledProbabilities(Builder& b, Value beats) {
  constexpr int mostRounds = 100;
  const int64_t classes = beats.dim(1).value();
  const auto sum = [&](Value x, int64_t axis, bool keep) {
    return b.reduce(ReduceKind::Sum, x, {axis}, keep);
  };
  const Value diagonal = sum(beats * beats, 1, false);
  const Value q = b.select(b.compare(CompareKind::Equal, positionsAlong(beats, 1), positionsAlong(beats, 2)),
                           b.unsqueeze(diagonal, {1}), -beats * b.transpose(beats, {0, 2, 1}));
  Value p = b.full(DType::Float32, diagonal.shape(), 1 / static_cast<double>(classes));
  for (int round = 0; round < mostRounds; ++round) {
    Value qp = sum(q * b.unsqueeze(p, {1}), 2, false);
    const Value error =
        b.reduce(ReduceKind::Max, b.unary(UnaryKind::Abs, qp - sum(p * qp, 1, true)), {1}, true);
    const Value unsettled = b.compare(CompareKind::GreaterEqual, error, 0.005 / static_cast<double>(classes));
    if (b.integer(b.reduceAll(ReduceKind::Max, unsettled)) == 0) break;
    for (int64_t i = 0; i < classes; ++i) {
      const Value wanted = (sum(p * qp, 1, true) - b.narrow(qp, 1, i, 1)) / b.narrow(diagonal, 1, i, 1);
      const Value step = b.select(unsettled, wanted, b.scalarLike(p, 0));
      const Value isOwn = b.compare(CompareKind::Equal, positionsAlong(p, 1), b.fromDim(i));
      p = b.select(isOwn, p + step, p) / (step + 1.0);
      qp = (qp + step * b.pick(q, 1, i)) / (step + 1.0);
    }
  }
  return p;
}

Value probabilities(Builder& b, const NodeView& node, Value margins, const Contests& contests,
                    int64_t classes) {
  constexpr double least = 1e-7;
  const Dim rows = margins.dim(0);
  const auto platt = [&](std::string_view name) { return floatsOfShape(b, node, name, {margins.dim(1)}); };
  const Value firstWins = b.clamp(sigmoid(-(margins * platt("prob_a") + platt("prob_b"))), least, 1 - least);
  if (!b.running()) return b.unknown({DType::Float32, Dims{rows, classes}});
  if (b.integer(b.reduceAll(ReduceKind::Max, isNan(firstWins))) != 0)
    node.note("as in ONNX Runtime, a row whose scores hold NaN gives each class the same probability");
  const Value size = b.fromDim(classes);
  const Value places =
      b.concat({contests.first * size + contests.second, contests.second * size + contests.first}, 0);
  const Value chances = b.concat({firstWins, 1.0 - firstWins}, 1);
  const Value beats =
      b.scatterElements(b.full(DType::Float32, {rows, classes * classes}, 0),
                        b.broadcast(places, chances.shape()), chances, 1, ScatterKind::Replace);
  return coupledProbabilities(b, b.reshape(beats, {rows, classes, classes}));
}

// Without support vectors each class has a row of coefficients.
Values linearClassifier(Builder& b, const NodeView& node, Value labels) {
  const Value scores = weighedSums(b, node, featureRows(node), labels.size());
  if (!labels.size().is(2) || !floatsOf(b, node, "prob_a").size().is(0))
    return {labelsAt(labels, bestClass(scores)), transformed(node, scores)};
  node.note("as in ONNX Runtime, the second label is given wherever either class's score is high enough");
  const Value best = b.reduce(ReduceKind::Max, scores, {1}, false);
  const Value lowestWeight = b.reduceAll(ReduceKind::Min, floatsOf(b, node, "coefficients"));
  const Value isHigh =
      b.select(b.compare(CompareKind::GreaterEqual, lowestWeight, 0.0),
               b.compare(CompareKind::GreaterEqual, best, 0.5), b.compare(CompareKind::Greater, best, 0.0));
  return {labelsAt(labels, b.select(isHigh, b.fromDim(1), bestClass(scores))), transformed(node, scores)};
}

Values classifier(Builder& b, const NodeView& node) {
  const Value labels = classLabels(b, node);
  const Ints counts = node.ints("vectors_per_class", {});
  if (counts == Ints(counts.size(), 0)) return linearClassifier(b, node, labels);
  const int64_t classes = labels.size().value();
  if (std::ssize(counts) != classes || classes < 2)
    malformed("vectors_per_class has {} entries for {} classes", counts.size(), classes);
  if (const Dim given = floatsOf(b, node, "rho").size(); given.differsFrom(classes * (classes - 1) / 2))
    malformed("rho has {} entries for {} classes", given.toString(), classes);
  const Contests contests = contestsAmong(b, classes);
  const Value margins = contestMargins(b, node, counts, contests);
  const Value label = labelsAt(labels, mostVotes(b, margins, contests, classes));
  if (!floatsOf(b, node, "prob_a").size().is(0))
    return {label, transformed(node, probabilities(b, node, margins, contests, classes))};
  if (classes > 2) return {label, transformed(node, margins)};
  const Transform transform = transformOf(node);
  return {label,
          pairedScores(node, margins, transform != Transform::None && transform != Transform::Logistic)};
}

}  // namespace

void addSupportVectors(RuleTable& rules) {
  rules.add(mlDomain, "SVMClassifier", classifier);
  rules.add(mlDomain, "SVMRegressor", regressor);
}

}  // namespace opscope::onnx
