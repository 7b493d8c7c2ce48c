#include "formats/onnx/ml/ml.h"

namespace opscope::onnx {
namespace {

Value linearScores(Builder& b, const NodeView& node, Dim count) {
  const Value x = featureRows(node);
  const Value coefficients = floatsOf(b, node, "coefficients");
  if (coefficients.size().differsFrom(count * x.dim(1))) {
    malformed("{} coefficients do not fit {} scores of {} features", coefficients.size().toString(),
              count.toString(), x.dim(1).toString());
  }
  const Value scores = b.matMul(x, b.reshape(coefficients, {count, -1}), false, true);
  const Value intercepts = floatsOf(b, node, "intercepts");
  if (intercepts.size().is(0)) return scores;
  if (intercepts.size().differsFrom(count))
    malformed("{} intercepts do not fit {} scores", intercepts.size().toString(), count.toString());
  return scores + intercepts;
}

Values linearClassifier(Builder& b, const NodeView& node) {
  const Value labels = classLabels(b, node);
  const Dim intercepts = floatsOf(b, node, "intercepts").size();
  const Value scores = linearScores(b, node, intercepts.is(0) ? labels.size() : intercepts);
  if (scores.dim(1).is(1) && labels.size().is(2)) {
    const Value label = labelsAt(labels, b.compare(CompareKind::Greater, b.pick(scores, 1, 0), 0.0));
    return {label, pairedScores(node, scores, transformOf(node) != Transform::Logistic)};
  }
  if (scores.dim(1).differsFrom(labels.size()) || labels.size().is(1))
    malformed("{} scores do not fit {} class labels", scores.dim(1).toString(), labels.size().toString());
  return {labelsAt(labels, bestClass(scores)), transformed(node, scores)};
}

Value linearRegressor(Builder& b, const NodeView& node) {
  return transformed(node, linearScores(b, node, positiveInteger(node, "targets")));
}

}  // namespace

void addLinearModels(RuleTable& rules) {
  rules.add(mlDomain, "LinearClassifier", linearClassifier);
  rules.add(mlDomain, "LinearRegressor", linearRegressor);
}

}  // namespace opscope::onnx
