#include "formats/lowering/arrays/arrays.h"

#include "base/text.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/arrays/strided_slice.h"
#include "formats/lowering/layers/activations.h"
#include "formats/lowering/layers/elementwise.h"
#include "formats/mindir/rules/rules.h"
#include "formats/mslite/rules/operands.h"

// Reducing, slicing, padding and indexing in the ways that MindSpore has from TensorFlow.
namespace opscope::mindir {
namespace {

// No axes stand for all.
Ints reducedAxes(const Operator& op) {
  Ints axes;
  if (op.has("axis")) axes = op.isTensor("axis") ? op.b.ints(op.tensor("axis")) : op.ints("axis");
  const bool skips = op.node.flag("skip_mode", false);
  const int rank = op.node.input(0).rank();
  return (axes.empty() && !skips) || rank == 0 ? axisRange(0, rank) : axes;
}

Value norm(const Operator& op) {
  Builder& b = op.b;
  const double order = op.number("p");
  if (order <= 0) unsupported("its order is {}", order);
  const Value powers = b.binary(BinaryKind::Pow, b.unary(UnaryKind::Abs, widened(op.node.input(0))), order);
  const Value sum = b.reduce(ReduceKind::Sum, powers, reducedAxes(op), op.flag("keep_dims"));
  return b.binary(BinaryKind::Max, b.binary(BinaryKind::Pow, sum, 1 / order), op.number("epsilon"));
}

Values extremeWithPosition(const Operator& op) {
  const bool largest = op.name() == "ArgMaxWithValue", keeps = op.flag("keep_dims");
  const Value x = op.node.input(0);
  const int64_t axis = op.integer("axis");
  return {op.b.argReduce(largest, x, axis, keeps),
          op.b.reduce(largest ? ReduceKind::Max : ReduceKind::Min, x, {axis}, keeps)};
}

// MindSpore sets the masks' bits for eight axes, however many there are.
Value sliceWithStrides(const Operator& op) {
  return stridedSlice(op.node.input(0), op.sizes("begin"), op.sizes("end"), op.ints("strides"),
                      {op.integer("begin_mask"), op.integer("end_mask"), op.integer("ellipsis_mask"),
                       op.integer("new_axis_mask"), op.integer("shrink_axis_mask")});
}

Value padWithPairs(const Operator& op, const Dims& pairs, PadMode mode, Value fill = {}) {
  const Value x = op.node.input(0);
  if (std::ssize(pairs) != 2 * x.rank()) malformed("it has {} amounts for {} axes", pairs.size(), x.rank());
  Margins margins;
  for (size_t i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? margins.before : margins.after).push_back(pairs[i]);
  return op.b.pad(x, margins.before, margins.after, mode, fill);
}

PadMode padModeNamed(const Operator& op) {
  static const std::map<std::string, PadMode> modes = {{"constant", PadMode::Constant},
                                                       {"reflect", PadMode::Reflect},
                                                       {"symmetric", PadMode::Symmetric},
                                                       {"edge", PadMode::Edge},
                                                       {"circular", PadMode::Wrap}};
  const auto found = modes.find(lowerCase(op.node.text("mode")));
  if (found == modes.end()) unsupported("its mode {} is not known", inQuotes(op.node.text("mode")));
  return found->second;
}

// The pairs start with the last axis.
Value padFromLastAxis(const Operator& op) {
  op.ignore("padding_switched");  // What it has worked out from its input.
  if (!op.flag("paddings_contiguous")) unsupported("its amounts are not in pairs");
  const Value x = op.node.input(0);
  const Dims given = op.sizes("paddings");
  Dims pairs(2 * x.shape().size(), 0);
  if (given.size() % 2 != 0 || given.size() > pairs.size()) malformed("it has {} amounts", given.size());
  for (size_t i = 0; i < given.size(); ++i) pairs[pairs.size() - 2 - i / 2 * 2 + i % 2] = given[i];
  return padWithPairs(op, pairs, padModeNamed(op),
                      op.has("constant_value") ? op.operand("constant_value", x.dtype()) : Value());
}

Values sizesOf(const Operator& op) {
  Values sizes;
  for (const Dim size : op.node.input(0).shape()) sizes.push_back(op.b.fromDim(size));
  return sizes;
}

Value scatterElements(const Operator& op) {
  const std::string how = op.node.text(op.has("reduce") ? "reduce" : "reduction");
  if (how != "none" && how != "add") unsupported("its reduction {} is not implemented", inQuotes(how));
  return op.b.scatterElements(op.node.input(0), op.node.input(1), op.node.input(2), op.integer("axis"),
                              how == "add" ? ScatterKind::Add : ScatterKind::Replace);
}

void addReductions(RuleTable& rules) {
  using enum ReduceKind;
  for (const auto& entry : {std::pair("ReduceSum", Sum),
                            {"ReduceMean", Mean},
                            {"ReduceProd", Prod},
                            {"ReduceMax", Max},
                            {"ReduceMin", Min},
                            {"ReduceAny", Max},
                            {"ReduceAll", Min}}) {
    add(rules, entry.first, [kind = entry.second](const Operator& op) {
      return op.b.reduce(kind, op.asResult(op.node.input(0)), reducedAxes(op), op.flag("keep_dims"));
    });
  }
  add(rules, {"CumSum", "CumProd"}, [](const Operator& op) {
    return op.b.cumulative(op.name() == "CumSum" ? Sum : Prod, op.node.input(0), op.integer("axis"),
                           op.flag("exclusive"), op.flag("reverse"));
  });
  add(rules, "LpNorm", norm);
  add(rules, {"ArgMaxWithValue", "ArgMinWithValue"}, extremeWithPosition);
  add(rules, "AddN", [](const Operator& op) { return combineAll(BinaryKind::Add, op.node.inputs()); });
}

void addIndexing(RuleTable& rules) {
  add(rules, "StridedSlice", sliceWithStrides);
  add(rules, "Slice",
      [](const Operator& op) { return sliceBySize(op.node.input(0), op.sizes("begin"), op.sizes("size")); });
  add(rules, "TensorCopySlices", [](const Operator& op) {
    return stridedSliceUpdate(op.node.input(0), op.sizes("begin"), op.sizes("end"), op.ints("strides"), {},
                              op.node.input(1));
  });
  add(rules, "Gather", [](const Operator& op) {
    return op.b.gather(op.node.input(0), op.operand("input_indices", DType::Int64), op.integer("axis"),
                       op.integer("batch_dims"), false);
  });
  add(rules, "GatherNd",
      [](const Operator& op) { return op.b.gatherND(op.node.input(0), op.node.input(1), 0, false); });
  add(rules, {"TensorScatterUpdate", "TensorScatterAdd"}, [](const Operator& op) {
    return op.b.scatterND(op.node.input(0), op.node.input(1), op.node.input(2),
                          op.name() == "TensorScatterAdd" ? ScatterKind::Add : ScatterKind::Replace, false);
  });
  add(rules, "TensorScatterElements", scatterElements);
  add(rules, "ScatterNd", [](const Operator& op) {
    const Value zeros = op.b.full(op.resultType(), op.sizes("shape"), 0);
    return op.b.scatterND(zeros, op.node.input(0), op.node.input(1), ScatterKind::Add, false);
  });
  add(rules, {"OneHot", "OneHotExt"}, [](const Operator& op) {
    const Dim depth = op.size(op.has("depth") ? "depth" : "num_classes");
    if (depth.is(-1)) unsupported("it leaves the number of classes to its input");
    return oneHot(op.node.input(0), depth, op.tensor("on_value"), op.tensor("off_value"), op.integer("axis"));
  });
  add(rules, "ReverseSequence", [](const Operator& op) {
    return reverseSequence(op.node.input(0), op.node.input(1), op.integer("seq_dim"),
                           op.integer("batch_dim"));
  });
}

void addShaping(RuleTable& rules) {
  add(rules, "Flatten", [](const Operator& op) { return flattenAt(op.node.input(0), 1); });
  add(rules, "Squeeze", [](const Operator& op) { return squeezeOrAll(op.node.input(0), op.ints("axis")); });
  add(rules, "Split", [](const Operator& op) {
    op.ignore("size_splits");
    return op.b.splitEvenly(op.node.input(0), op.integer("axis"), op.integer("output_num"));
  });
  add(rules, "Pad", [](const Operator& op) {
    return padWithPairs(op, toDims(mslite::tableAttribute(op.node, "paddings")), PadMode::Constant);
  });
  add(rules, "MirrorPad",
      [](const Operator& op) { return padWithPairs(op, mslite::dimsInput(op.node, 1), padModeNamed(op)); });
  add(rules, "PadV3", padFromLastAxis);

  // Python's numbers are tensors without axes here, and a tuple of them is several.
  add(rules, "Shape", sizesOf);
  add(rules, "Rank", [](const Operator& op) { return op.b.fromDim(op.node.input(0).rank()); });
  add(rules, "Size", [](const Operator& op) { return op.b.fromDim(op.node.input(0).size()); });
  add(rules, {"TensorShape", "DynamicShape"},
      [](const Operator& op) { return op.b.shapeOf(op.node.input(0)); });
  add(rules, {"ScalarToTensor", "ScalarCast", "TensorToScalar"},
      [](const Operator& op) { return op.b.reshape(op.operand("input", op.resultType()), {}); });
  add(rules, "TupleToTensor", [](const Operator& op) {
    Values items = op.node.inputs();
    for (Value& item : items) item = op.asResult(item);
    return op.b.stack(items, 0);
  });
  add(rules, "TensorToTuple",
      [](const Operator& op) { return unstack(op.node.input(0), 0, op.node.outputCount()); });
}

}  // namespace

void addArrayRules(RuleTable& rules) {
  addReductions(rules);
  addIndexing(rules);
  addShaping(rules);
  add(rules, "SquaredDifference",
      [](const Operator& op) { return squaredDifference(op.node.input(0), op.node.input(1)); });
  add(rules, "DivNoNan", [](const Operator& op) {
    const Value x = op.node.input(0), divisor = op.node.input(1);
    return op.b.select(op.b.compare(CompareKind::Equal, divisor, 0.0), op.b.scalarLike(x, 0), x / divisor);
  });
}

}  // namespace opscope::mindir
