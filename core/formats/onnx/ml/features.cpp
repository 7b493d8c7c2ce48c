#include <cmath>

#include "formats/lowering/layers/activations.h"
#include "formats/onnx/ml/ml.h"
#include "formats/onnx/rules/strings.h"

// The ops that scale, fill in, pick and join features.
namespace opscope::onnx {
namespace {

// A list with one entry, or one for each feature, shaped to broadcast against x.
Value perFeature(Value list, Value x, std::string_view what) {
  Builder& b = x.builder();
  if (list.size().is(1)) return b.reshape(list, {});
  if (x.rank() > 2) unsupported("{} for each feature needs an input with 1 or 2 axes", what);
  if (list.size().differsFrom(x.dim(-1)))
    malformed("{} has {} entries for {} features", what, list.size().toString(), x.dim(-1).toString());
  return list;
}

Value scaler(Builder& b, const NodeView& node) {
  const Value given = node.input(0);
  const Value x = given.dtype() == DType::Float64 ? given : b.cast(given, DType::Float32);
  const auto parameter = [&](std::string_view name) {
    return b.cast(perFeature(floatsOf(b, node, name), x, name), x.dtype());
  };
  return b.cast((x - parameter("offset")) * parameter("scale"), DType::Float32);
}

// A row whose norm is 0 stays as it is.
Value normalizer(Builder& b, const NodeView& node) {
  const Value x = featureRows(node);
  const auto over = [&](ReduceKind kind, Value terms) { return b.reduce(kind, terms, {1}, true); };
  const auto power = choice<int>(node, "norm", {{"MAX", 0}, {"L1", 1}, {"L2", 2}});
  if (power == 0) node.note("as in ONNX Runtime, MAX is a row's largest value, not its largest magnitude");
  const Value norm = power == 0   ? over(ReduceKind::Max, b.select(isNan(x), b.scalarLike(x, -INFINITY), x))
                     : power == 1 ? over(ReduceKind::Sum, b.unary(UnaryKind::Abs, x))
                                  : b.unary(UnaryKind::Sqrt, over(ReduceKind::Sum, x * x));
  return b.reshape(b.select(b.compare(CompareKind::Equal, norm, 0.0), x, x / norm), node.input(0).shape());
}

Value imputer(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const bool floats = isFloat(x.dtype());
  const std::string_view attribute = floats ? "imputed_value_floats" : "imputed_value_int64s";
  const Value imputed = firstListOf(b, node, {attribute});
  if (!imputed) malformed("attribute {} is missing", inQuotes(attribute));
  const Value replaced = floats ? b.scalar(DType::Float32, node.number("replaced_value_float"))
                                : b.reshape(intVector(b, {node.integer("replaced_value_int64")}), {});
  const Value isKept = floats && std::isnan(node.number("replaced_value_float"))
                           ? isPresent(x)
                           : b.compare(CompareKind::NotEqual, x, b.cast(replaced, x.dtype()));
  return b.select(isKept, x, b.cast(perFeature(imputed, x, attribute), x.dtype()));
}

Value binarizer(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Value real = isFloat(x.dtype()) ? x : b.cast(x, DType::Float64);
  const Value y = b.cast(b.compare(CompareKind::Greater, real, node.number("threshold")), x.dtype());
  return b.select(isNan(x), x, y);
}

// The indices count as one list, whatever their shape, and a vector counts as one row.
Value arrayFeatureExtractor(Builder& b, const NodeView& node) {
  const Value indices = b.reshape(node.input(1), {node.input(1).size()});
  return pickElements({node.input(0)}, [&](const Values& sources) {
    const Value x = sources[0].rank() == 1 ? b.unsqueeze(sources[0], {0}) : sources[0];
    return b.gather(x, indices, -1, 0, false);
  });
}

// Each input is cut, or padded with zeros, to its stated width.
Value featureVectorizer(Builder& b, const NodeView& node) {
  const Ints widths = node.ints("inputdimensions");
  if (std::ssize(widths) != node.inputCount())
    malformed("inputdimensions has {} entries for {} inputs", widths.size(), node.inputCount());
  Values parts;
  for (const Value given : node.inputs()) {
    const Value x = given.rank() == 1 ? b.unsqueeze(given, {0}) : given;
    const Dim width = product(x.shape(), 1, x.rank());
    const Value rows = b.cast(b.reshape(x, {x.dim(0), width}), DType::Float32);
    parts.push_back(b.pad(rows, {0, 0}, {0, widths[parts.size()] - width}));
  }
  return b.concat(parts, 1);
}

}  // namespace

void addFeatures(RuleTable& rules) {
  rules.add(mlDomain, "ArrayFeatureExtractor", arrayFeatureExtractor);
  rules.add(mlDomain, "Binarizer", binarizer);
  rules.add(mlDomain, "FeatureVectorizer", featureVectorizer);
  rules.add(mlDomain, "Imputer", imputer);
  rules.add(mlDomain, "Normalizer", normalizer);
  rules.add(mlDomain, "Scaler", scaler);
}

}  // namespace opscope::onnx
