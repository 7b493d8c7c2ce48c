#include <bit>

#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/onnx/rules/rules.h"

// Ops that make tensors: constants, ranges and random numbers.
namespace opscope::onnx {
namespace {

Value constant(Builder& b, const NodeView& node) {
  const std::optional<Weight>& weight = node.outputInfo(0).weight;
  if (!weight) malformed("the constant has no value");
  return b.constant(*weight);
}

Value constantOfShape(Builder& b, const NodeView& node) {
  const Value element = node.has("value") ? b.constant(node.weight("value")) : b.scalar(DType::Float32, 0);
  return b.broadcast(b.reshape(element, {}), b.dims(node.input(0)));
}

Value range(Builder& b, const NodeView& node) {
  const auto operand = [&](int index) { return widened(b.reshape(node.input(index), {})); };
  return b.cast(b.range(operand(0), operand(1), operand(2)), node.input(0).dtype());
}

Value eyeLike(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const int64_t diagonal = node.integer("k");
  return keepDiagonals(b.full(elementType(node, "dtype", x.dtype()), x.shape(), 1), diagonal, diagonal);
}

// ONNX leaves the generator to each runtime, so even a seeded op gives other numbers elsewhere.
Value draw(Builder& b, const NodeView& node, Distribution distribution, const Dims& shape) {
  node.note("its random numbers are opscope's own; other runtimes draw different ones");
  const uint64_t key = node.has("seed") ? std::bit_cast<uint64_t>(node.number("seed")) : node.seed();
  return b.random(distribution, DType::Float32, shape, key, {0, static_cast<uint64_t>(node.repetition())});
}

Value randomOp(Builder& b, const NodeView& node) {
  const bool like = node.op().ends_with("Like");
  const Dims shape = like ? node.input(0).shape() : toDims(node.ints("shape"));
  const DType dtype = elementType(node, "dtype", like ? node.input(0).dtype() : DType::Float32);
  if (node.op().starts_with("RandomNormal")) {
    return b.cast(draw(b, node, Distribution::Normal, shape) * node.number("scale") + node.number("mean"),
                  dtype);
  }
  const double low = node.number("low");
  return b.cast(draw(b, node, Distribution::Uniform, shape) * (node.number("high") - low) + low, dtype);
}

Value bernoulli(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Value hit = b.compare(CompareKind::Less, draw(b, node, Distribution::Uniform, x.shape()),
                              b.cast(x, DType::Float32));
  return b.cast(hit, elementType(node, "dtype", x.dtype()));
}

// The largest of the logits plus Gumbel noise is a draw from their softmax.
Value multinomial(Builder& b, const NodeView& node) {
  const Value logits = b.unsqueeze(b.cast(node.input(0), DType::Float32), {1});
  const Dims shape = {logits.dim(0), positiveInteger(node, "sample_size"), logits.dim(2)};
  const Value noise =
      b.unary(UnaryKind::Log, -b.unary(UnaryKind::Log, draw(b, node, Distribution::Uniform, shape)));
  return b.cast(b.argReduce(true, logits - noise, 2, false), elementType(node, "dtype"));
}

Values dropout(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  node.ignoreInputs({1, 2});  // Outside training it drops nothing.
  const bool training = node.hasInput(2) && b.running() && b.integer(node.input(2)) != 0;
  const double ratio = training && node.hasInput(1) ? b.number(node.input(1)) : 0.5;
  if (!training || ratio == 0) {
    if (node.outputCount() < 2) return {x};
    return {x, b.full(node.version() < 10 ? x.dtype() : DType::Bool, x.shape(), 1)};
  }
  const Value kept =
      b.compare(CompareKind::GreaterEqual, draw(b, node, Distribution::Uniform, x.shape()), ratio);
  return {x * b.cast(kept, x.dtype()) / (1 - ratio), kept};
}

}  // namespace

void addGenerators(RuleTable& rules) {
  rules.add("Constant", constant);
  rules.add("ConstantOfShape", constantOfShape);
  rules.add("Range", range);
  rules.add("EyeLike", eyeLike);
  rules.add({"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}, randomOp);
  rules.add("Bernoulli", bernoulli);
  rules.add("Multinomial", multinomial);
  rules.add("Dropout", dropout);
}

}  // namespace opscope::onnx
