#include <algorithm>
#include <bit>

#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/layers/activations.h"
#include "formats/onnx/ml/ml.h"
#include "formats/onnx/rules/strings.h"
#include "tensor/element_text.h"

// The ops that translate categories through a table, and ZipMap.
namespace opscope::onnx {
namespace {

// For each element of x the position of the last key that equals it, or else the count of keys.
Value lastMatch(Builder& b, Value x, Value keys) {
  if (x.dtype() != keys.dtype())
    malformed("its keys are {}, but the input is {}", dtypeName(keys.dtype()), dtypeName(x.dtype()));
  if (!b.running()) return b.unknown({DType::Int64, x.type().shape});
  const Values numbered = numberStrings({x, keys});
  x = numbered[0];
  const int64_t count = keys.size().value();
  const Value order = b.argSort(numbered[1], 0, false, count);
  const Value sorted = b.gather(numbered[1], order, 0);
  Value place = b.full(DType::Int64, x.shape(), 0);  // A binary search for the last key that is at most x.
  for (uint64_t step = std::bit_floor<uint64_t>(count); step > 0; step /= 2) {
    const Value next = b.binary(BinaryKind::Min, place + static_cast<double>(step), b.fromDim(count - 1));
    place = b.select(b.compare(CompareKind::LessEqual, b.gather(sorted, next, 0), x), next, place);
  }
  const Value found = b.compare(CompareKind::Equal, b.gather(sorted, place, 0), x);
  return b.select(found, b.gather(order, place, 0), b.fromDim(count));
}

Value reversed(Value list) {
  return pickElements({list}, [](const Values& sources) { return reverseAxes(sources[0], {0}); });
}

// What a key that is not in the table gives, as a list of one.
Value fallbackFor(Builder& b, const NodeView& node, DType dtype) {
  if (const Value tensor = firstListOf(b, node, {"default_tensor"})) return tensor;
  if (dtype == DType::String) return b.constant(Tensor::fromStrings({1}, {node.text("default_string")}));
  if (isFloat(dtype)) return b.full(dtype, {1}, node.number("default_float"));
  return b.cast(intVector(b, {node.integer("default_int64")}), dtype);
}

Value translate(Builder& b, const NodeView& node, Value keys, Value values, bool matchesNan = false) {
  if (keys.size().differsFrom(values.size()))
    malformed("it has {} keys, but {} values", keys.size().toString(), values.size().toString());
  const Value x = node.input(0);
  Value positions = lastMatch(b, x, keys);
  if (matchesNan) {
    const Value lastNan = b.argReduce(true, b.cast(isNan(keys), DType::Int32), 0, false, true);
    const Value hasNan = b.reduceAll(ReduceKind::Max, isNan(keys));
    positions = b.select(b.binary(BinaryKind::And, isNan(x), hasNan), lastNan, positions);
  }
  return pickElements({values, fallbackFor(b, node, values.dtype())},
                      [&](const Values& sources) { return b.gather(b.concat(sources, 0), positions, 0); });
}

Value requiredList(Builder& b, const NodeView& node, std::initializer_list<std::string_view> attributes) {
  const Value list = firstListOf(b, node, attributes);
  if (!list)
    malformed("it lacks {}", joined(std::vector<std::string>(attributes.begin(), attributes.end()), " or "));
  return list;
}

// Strings become integers, and integers strings.
Value translateEitherWay(Builder& b, const NodeView& node, Value strings, Value integers) {
  return holdsStrings(node.input(0)) ? translate(b, node, strings, integers)
                                     : translate(b, node, integers, strings);
}

Value categoryMapper(Builder& b, const NodeView& node) {
  return translateEitherWay(b, node, requiredList(b, node, {"cats_strings"}),
                            requiredList(b, node, {"cats_int64s"}));
}

Value labelEncoder(Builder& b, const NodeView& node) {
  if (node.version() < 2) {
    const Value strings = requiredList(b, node, {"classes_strings"});
    return translateEitherWay(b, node, strings, b.iota(DType::Int64, strings.size()));
  }
  const Value keys = requiredList(b, node, {"keys_tensor", "keys_strings", "keys_int64s", "keys_floats"});
  const Value values =
      requiredList(b, node, {"values_tensor", "values_strings", "values_int64s", "values_floats"});
  if (b.running()) {
    const Value numbers = numberStrings({keys})[0];
    if (b.unique(b.unsqueeze(numbers, {1}), true)[0].size().differsFrom(keys.size()))
      node.note(
          "a key is listed twice; as in ONNX Runtime its first value counts, where ONNX takes the last");
    if (node.version() < 4 && b.integer(b.reduceAll(ReduceKind::Max, isNan(numbers))) != 0)
      node.note("as in ONNX Runtime, the key NaN matches nothing before operator set 4");
  }
  return translate(b, node, reversed(keys), reversed(values), node.version() >= 4 && isFloat(keys.dtype()));
}

Value oneHotEncoder(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const Value categories = requiredList(b, node, {holdsStrings(x) ? "cats_strings" : "cats_int64s"});
  Value positions = lastMatch(b, holdsStrings(x) ? x : b.cast(x, DType::Int64), categories);
  const Value count = b.fromDim(categories.size());
  if (isFloat(x.dtype())) positions = b.select(isNan(x), count, positions);
  if (!node.flag("zeros") && b.running() &&
      b.integer(b.reduceAll(ReduceKind::Max, b.compare(CompareKind::Equal, positions, count))) != 0) {
    malformed("the input has a value that is none of its {} categories", categories.size().toString());
  }
  return oneHot(positions, categories.size(), b.scalar(DType::Float32, 1), b.scalar(DType::Float32, 0), -1);
}

// A list of maps that all have the same keys is a table, and a table can be shown, saved and compared.
// Its columns are in the order of the sorted labels, so that equal maps give equal tables.
Value zipMap(Builder& b, const NodeView& node) {
  const Value scores = featureRows(node);
  const Value labels = classLabels(b, node);
  if (scores.dim(1).differsFrom(labels.size()))
    malformed("{} scores do not fit {} class labels", scores.dim(1).toString(), labels.size().toString());
  if (!b.running()) return scores;
  const Tensor known = b.evaluate(labels);
  const Ints numbers = holdsStrings(labels) ? Ints() : known.toInts();
  Ints order = axisRange(0, known.size());
  std::ranges::stable_sort(order, [&](int64_t i, int64_t j) {
    return numbers.empty() ? known.strings()[i] < known.strings()[j] : numbers[i] < numbers[j];
  });
  constexpr size_t mostListed = 10;
  std::vector<std::string> listed;
  for (const int64_t position : order) {
    if (listed.size() < mostListed) listed.push_back(formatElement(known, position, 6));
  }
  node.note(fmt::format("its maps are given as rows, with a column for each class: {}{}",
                        joined(listed, ", "), order.size() > mostListed ? ", ..." : ""));
  return std::ranges::is_sorted(order) ? scores : b.gather(scores, intVector(b, order), 1);
}

}  // namespace

void addCategories(RuleTable& rules) {
  rules.add(mlDomain, "CategoryMapper", categoryMapper);
  rules.add(mlDomain, "LabelEncoder", labelEncoder);
  rules.add(mlDomain, "OneHotEncoder", oneHotEncoder);
  rules.add(mlDomain, "ZipMap", zipMap);
}

}  // namespace opscope::onnx
