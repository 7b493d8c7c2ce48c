#include "formats/onnx/ml/ml.h"

#include <cmath>
#include <numbers>

#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/onnx/rules/strings.h"

namespace opscope::onnx {
namespace {

// Winitzki's approximation of the inverse error function, which ONNX's reference and ONNX Runtime both use.
Value probit(Builder& b, Value probability) {
  constexpr double shape = 0.147;
  const Value x = probability * 2.0 - 1.0;
  const Value logarithm = b.unary(UnaryKind::Log, (1.0 - x) * (1.0 + x));
  const Value half = logarithm * 0.5 + 2 / (std::numbers::pi * shape);
  const Value square = b.unary(UnaryKind::Sqrt, half * half - logarithm * (1 / shape)) - half;
  return b.unary(UnaryKind::Sign, x) * b.unary(UnaryKind::Sqrt, square) * std::numbers::sqrt2;
}

// A score of zero stays zero, and takes no share.
Value softmaxOfNonZero(Builder& b, Value scores) {
  const Value isZero = b.compare(CompareKind::LessEqual, b.unary(UnaryKind::Abs, scores), 1e-7);
  return b.softmax(b.select(isZero, b.scalarLike(scores, -INFINITY), scores), 1);
}

Tensor listIn(const NodeView& node, std::string_view attribute) {
  if (attribute.ends_with("strings")) {
    const std::vector<std::string> texts = node.texts(attribute);
    return Tensor::fromStrings({std::ssize(texts)}, texts);
  }
  if (attribute.ends_with("floats")) {
    const std::vector<double> numbers = node.numbers(attribute);
    return Tensor::fromDoubles(DType::Float32, {std::ssize(numbers)}, numbers);
  }
  const Ints integers = node.ints(attribute);
  return Tensor::fromInts(DType::Int64, {std::ssize(integers)}, integers);
}

}  // namespace

Value featureRows(const NodeView& node, DType dtype) {
  const Value x = node.input(0);
  Builder& b = x.builder();
  if (x.rank() != 1 && x.rank() != 2)
    malformed("the features need 1 or 2 axes, but have the shape {}", toString(x.shape()));
  return b.cast(x.rank() == 1 ? b.unsqueeze(x, {0}) : x, dtype);
}

Value floatsOf(Builder& b, const NodeView& node, std::string_view attribute) {
  const std::vector<double> numbers = node.has(attribute) ? node.numbers(attribute) : std::vector<double>();
  return b.constant(Tensor::fromDoubles(DType::Float32, {std::ssize(numbers)}, numbers));
}

Value firstListOf(Builder& b, const NodeView& node, std::initializer_list<std::string_view> attributes) {
  for (const std::string_view attribute : attributes) {
    if (!node.has(attribute)) continue;
    const Weight list =
        attribute.ends_with("tensor") ? node.weight(attribute) : Weight(listIn(node, attribute));
    if (list.size() > 0) return b.reshape(b.constant(list), {list.size()});
  }
  return {};
}

Value isPresent(Value x) { return x.builder().compare(CompareKind::Equal, x, x); }

Value intVector(Builder& b, const Ints& values) {
  return b.constant(Tensor::fromInts(DType::Int64, {std::ssize(values)}, values));
}

Transform transformOf(const NodeView& node) {
  using enum Transform;
  if (node.op() == "TreeEnsemble") {
    const int64_t code = node.integer("post_transform");
    if (code < 0 || code > static_cast<int64_t>(Probit)) malformed("there is no post_transform {}", code);
    const auto stated = static_cast<Transform>(code);
    if (stated != Softmax && stated != Logistic) return stated;
    node.note(
        "as in ONNX Runtime, post_transform 1 is LOGISTIC and 2 is SOFTMAX; ONNX has them the other way "
        "round");
    return stated == Softmax ? Logistic : Softmax;
  }
  return choice<Transform>(node, "post_transform",
                           {{"NONE", None},
                            {"SOFTMAX", Softmax},
                            {"LOGISTIC", Logistic},
                            {"SOFTMAX_ZERO", SoftmaxZero},
                            {"PROBIT", Probit}});
}

Value transformed(const NodeView& node, Value scores) {
  Builder& b = scores.builder();
  const Transform transform = transformOf(node);
  if (transform == Transform::Probit) return probit(b, scores);
  if (transform == Transform::None || scores.dim(1).is(1)) {
    noteTransformIgnored(node);
    return scores;
  }
  if (transform == Transform::Logistic) return sigmoid(scores);
  return transform == Transform::Softmax ? b.softmax(scores, 1) : softmaxOfNonZero(b, scores);
}

Value pairedScores(const NodeView& node, Value score, bool isProbability) {
  Builder& b = score.builder();
  const Transform transform = transformOf(node);
  if (transform == Transform::Probit) {
    node.note(
        "ONNX Runtime fills only half of the result when it applies PROBIT to two classes' single score");
    return probit(b, b.concat({1.0 - score, score}, 1));
  }
  const Value pair = b.concat({isProbability ? 1.0 - score : -score, score}, 1);
  if (transform == Transform::Logistic && !isProbability) return sigmoid(pair);
  noteTransformIgnored(node);
  return pair;
}

void noteTransformIgnored(const NodeView& node) {
  if (transformOf(node) == Transform::None) return;
  node.note("post_transform is not applied, as ONNX Runtime does not apply it to a single score");
}

Value classLabels(Builder& b, const NodeView& node) {
  const Value labels =
      firstListOf(b, node, {"classlabels_strings", "classlabels_ints", "classlabels_int64s"});
  if (!labels) malformed("it has no class labels");
  return labels;
}

Value labelsAt(Value labels, Value positions) {
  Builder& b = labels.builder();
  return pickElements({labels}, [&](const Values& sources) {
    return b.gather(sources[0], b.cast(positions, DType::Int64), 0, 0, false);
  });
}

Value bestClass(Value scores) {
  Builder& b = scores.builder();
  const Value loses = b.binary(BinaryKind::And, isNan(scores),
                               b.compare(CompareKind::Greater, positionsAlong(scores, 1), 0.0));
  return b.argReduce(true, b.select(loses, b.scalarLike(scores, -INFINITY), scores), 1, false);
}

}  // namespace opscope::onnx
