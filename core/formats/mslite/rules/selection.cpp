#include <cmath>

#include "base/text.h"
#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/mslite/rules/operands.h"
#include "formats/mslite/rules/rules.h"

// Ops that reduce, pick, place or make elements. Positions and sizes come out as int32.
namespace opscope::mslite {
namespace {

Value asInt32(Value x) { return x.builder().cast(x, DType::Int32); }

Value reduceByMode(Builder& b, const std::string& mode, Value x, const Ints& axes, bool keep) {
  const auto reduce = [&](ReduceKind kind, Value operand) { return b.reduce(kind, operand, axes, keep); };
  if (mode == "ReduceMean") return reduce(ReduceKind::Mean, x);
  if (mode == "ReduceMax") return reduce(ReduceKind::Max, x);
  if (mode == "ReduceMin") return reduce(ReduceKind::Min, x);
  if (mode == "ReduceProd") return reduce(ReduceKind::Prod, x);
  if (mode == "ReduceSum") return reduce(ReduceKind::Sum, x);
  if (mode == "ReduceSumSquare") return reduce(ReduceKind::Sum, x * x);
  if (mode == "ReduceASum") return reduce(ReduceKind::Sum, b.unary(UnaryKind::Abs, x));
  if (mode == "ReduceAll") return reduce(ReduceKind::Min, b.cast(x, DType::Bool));
  if (mode == "ReduceL2") return b.unary(UnaryKind::Sqrt, reduce(ReduceKind::Sum, x * x));
  unsupported("its mode {} is not known", inQuotes(mode));
}

// No axes stand for all.
Value reduceAs(Builder& b, const NodeView& node, const std::string& mode) {
  const Value x = real(node, 0);
  const Ints axes = toInts(dimsOperand(node, 1, node.op() == "Mean" ? "axis" : "axes"));
  return reduceByMode(b, mode, x, axes.empty() ? axisRange(0, x.rank()) : axes,
                      node.flag(spelled(node, "keep_dims", "keepDims")));
}

Value lowerReduce(Builder& b, const NodeView& node) {
  node.ignore({"coeff", "keep_dims", "keepDims"});  // Each counts for one of the two kinds.
  if (!node.flag(spelled(node, "reduce_to_end", "reduceToEnd"))) return reduceAs(b, node, node.text("mode"));
  // Caffe's Reduction, the only one with a coefficient. That is 0 when it is not used.
  const Value x = real(node, 0);
  const Ints first = toInts(dimsOperand(node, 1, "axes"));
  if (first.size() != 1) malformed("it reduces to the end from {} axes", first.size());
  const Value result = reduceByMode(b, node.text("mode"), x, axisRange(x.axis(first[0]), x.rank()), false);
  return std::abs(node.number("coeff")) > 1e-5 ? result * node.number("coeff") : result;
}

Value lowerCumSum(Builder& b, const NodeView& node) {
  return b.cumulative(ReduceKind::Sum, real(node, 0), b.integer(node.input(1)), node.flag("exclusive"),
                      node.flag("reverse"));
}

Values lowerArgExtreme(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  const bool largest = node.op().starts_with("ArgMax");
  const int axis = x.axis(node.integer("axis"));
  const int64_t count = node.integer(spelled(node, "top_k", "topK"));
  if (count < 1) malformed("it asks for {} elements", count);
  Value indices = count == 1 ? b.argReduce(largest, x, axis, true) : b.argSort(x, axis, largest, count);
  Value values = b.gatherElements(x, indices, axis);
  if (!node.flag(spelled(node, "keep_dims", "keepDims")) && count == 1) {
    indices = b.squeeze(indices, {axis});
    values = b.squeeze(values, {axis});
  }
  if (node.flag(spelled(node, "out_max_value", "outMaxValue")) && node.outputCount() == 1) return {values};
  // Early releases gave positions in the input's type.
  const bool asFloat = inOldSet(node) && node.outputInfo(0).declared.dtype == DType::Float32;
  return {asFloat ? b.cast(indices, DType::Float32) : asInt32(indices), values};
}

// The runtime takes the largest whatever `largest` says; converters leave that attribute 0.
Values lowerTopK(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  const int axis = x.axis(node.integer("axis", -1));
  const Dims count = dimsOperand(node, 1, "k");
  if (count.size() != 1) malformed("its count has {} elements", count.size());
  Value indices = topK(x, count[0], axis).indices;
  if (!node.flag("sorted")) indices = topK(indices, count[0], axis, false).values;
  return {b.gatherElements(x, indices, axis), asInt32(indices)};
}

Values lowerUnique(Builder& b, const NodeView& node) {
  const Value x = b.reshape(real(node, 0), {-1});
  const Values found = b.unique(b.unsqueeze(x, {1}), false);
  return {b.gather(x, found[0], 0), asInt32(found[1])};
}

Value indicesInput(const NodeView& node, int index) {
  const Value indices = node.input(index);
  return isFloat(indices.dtype()) ? asInt32(indices) : indices;
}

// A table of embeddings is large, so its rows are picked before they are dequantized where that is possible.
Value lowerGather(Builder& b, const NodeView& node) {
  node.ignore({"axis"});  // An input wins.
  if (node.integer("batchDims", 0) != 0) unsupported("it has batch axes");
  const int64_t axis = node.hasInput(2) ? b.integer(node.input(2)) : node.integer("axis", 0);
  const Quantization& quantization = node.inputInfo(0).quantization;
  if (quantization.empty() || quantization.perChannel())
    return b.gather(real(node, 0), indicesInput(node, 1), axis);
  return dequantize(b, b.gather(node.input(0), indicesInput(node, 1), axis), quantization);
}

Value lowerGatherElements(Builder& b, const NodeView& node) {
  return b.gatherElements(real(node, 0), node.input(2), b.integer(node.input(1)));
}

Value lowerEmbeddingLookup(Builder& b, const NodeView& node) {
  if (node.number(spelled(node, "max_norm", "maxNorm")) != 0) unsupported("it rescales rows to a norm");
  Values tables = reals(node);
  tables.pop_back();
  return b.gather(b.concat(tables, 0), node.input(node.inputCount() - 1), 0, 0, false);
}

Value lowerScatterIntoZeros(Builder& b, const NodeView& node) {
  const Value updates = real(node, 1);
  return b.scatterND(b.full(updates.dtype(), dimsInput(node, 2), 0), node.input(0), updates,
                     ScatterKind::Replace);
}

Value lowerScatterInto(Builder& b, const NodeView& node) {
  const ScatterKind kind = node.op() == "TensorScatterAdd" ? ScatterKind::Add : ScatterKind::Replace;
  return b.scatterND(real(node, 0), node.input(1), real(node, 2), kind);
}

Value lowerScatterElements(Builder& b, const NodeView& node) {
  return b.scatterElements(real(node, 0), node.input(1), real(node, 2), node.integer("axis"),
                           ScatterKind::Replace);
}

Value lowerSparseToDense(Builder& b, const NodeView& node) {
  const Dims shape = dimsInput(node, 1);
  return sparseToDense(b.reshape(node.input(0), {-1, std::ssize(shape)}), shape, real(node, 2),
                       real(node, 3));
}

Value lowerSegmentSum(Builder& /*b*/, const NodeView& node) {
  const Dims count = dimsOperand(node, 2, "numSegments");
  if (count.size() != 1) malformed("its count of segments has {} elements", count.size());
  return segmentReduce(ReduceKind::Sum, real(node, 0), node.input(1), count[0]);
}

// With one input for both values, off first, it comes from ONNX, where negative indices count from the end.
Value lowerOneHot(Builder& b, const NodeView& node) {
  const bool paired = !node.hasInput(3);
  const Value on = paired ? b.pick(real(node, 2), 0, 1) : real(node, 2);
  const Value off = paired ? b.pick(real(node, 2), 0, 0) : real(node, 3);
  return oneHot(indicesInput(node, 0), b.integer(node.input(1)), on, off, node.integer("axis"), paired);
}

Value coordinatesOfTrue(Builder& b, const NodeView& node) {
  return asInt32(b.nonZero(b.cast(real(node, 0), DType::Bool)));
}

Value lowerWhere(Builder& b, const NodeView& node) {
  if (node.inputCount() == 1) return coordinatesOfTrue(b, node);
  return b.select(b.cast(real(node, 0), DType::Bool), real(node, 1), real(node, 2));
}

Value lowerSelect(Builder& b, const NodeView& node) {
  const Value condition = node.input(0);
  if (node.inputCount() != 3 ||
      (condition.rank() != node.input(1).rank() && condition.size().differsFrom(1))) {
    unsupported("it must choose between two tensors, by one condition or by one for each element");
  }
  return lowerWhere(b, node);
}

Value lowerTriangle(Builder& b, const NodeView& node) {
  const std::optional<int64_t> diagonal = node.hasInput(1) ? b.integer(node.input(1)) : 0;
  return node.op() == "Triu" ? keepDiagonals(real(node, 0), diagonal, {})
                             : keepDiagonals(real(node, 0), {}, diagonal);
}

Value lowerInvertPermutation(Builder& b, const NodeView& node) {
  const Value order = node.input(0);
  return b.scatterElements(order, order, b.iota(order.dtype(), order.dim(0)), 0, ScatterKind::Replace);
}

Value lowerFill(Builder& b, const NodeView& node) {
  const int valueInput = node.op() == "FillV2" ? 1 : 0;
  return b.broadcast(b.reshape(real(node, valueInput), {}), dimsOperand(node, 1 - valueInput, "dims"));
}

Value lowerConstantOfShape(Builder& b, const NodeView& node) {
  return b.full(dtypeNamed(node.integer(spelled(node, "data_type", "dataType"))), dimsInput(node, 0),
                node.number("value"));
}

Value lowerFillLike(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  return b.full(x.dtype(), x.shape(), node.op() == "OnesLike" ? 1 : 0);
}

Value lowerRange(Builder& b, const NodeView& node) {
  node.ignore({"start", "limit", "delta"});  // Three inputs win.
  if (node.inputCount() == 1) node.ignoreInputs({0});
  const auto operand = [&](int index, std::string_view attribute) {
    return node.inputCount() == 3 ? b.reshape(real(node, index), {})
                                  : b.scalar(DType::Int32, node.number(attribute));
  };
  return b.range(operand(0, "start"), operand(1, "limit"), operand(2, "delta"));
}

// RandomNormal has the shape of its input, and the others the shape that their input holds.
Value lowerRandom(Builder& b, const NodeView& node) {
  node.note("its random numbers are not those that MindSpore Lite would draw");
  const bool likeInput = node.op() == "RandomNormal";
  const Distribution distribution = node.op() == "UniformReal" ? Distribution::Uniform : Distribution::Normal;
  const Value drawn =
      b.random(distribution, DType::Float32, likeInput ? node.input(0).shape() : dimsInput(node, 0),
               node.seed(), {0, static_cast<uint64_t>(node.repetition())});
  return likeInput ? drawn * node.number("scale") + node.number("mean") : drawn;
}

// The runtime answers in its input's type, so converters drop a Cast to that type.
Value lowerRank(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  return b.cast(b.fromDims({x.rank()}, DType::Int32), isFloat(x.dtype()) ? x.dtype() : DType::Int32);
}

void addSources(RuleTable& rules) {
  rules.add("Shape",
            onReals([](Builder& b, const NodeView& node) { return b.shapeOf(node.input(0), DType::Int32); }));
  rules.add("Rank", onReals(lowerRank));
  rules.add("Size", onReals([](Builder& b, const NodeView& node) {
              return b.fromDim(node.input(0).size(), DType::Int32);
            }));
  rules.add({"Fill", "FillV2"}, onReals(lowerFill));
  rules.add("ConstantOfShape", onReals(lowerConstantOfShape));
  rules.add({"ZerosLike", "OnesLike"}, onReals(lowerFillLike));
  rules.add("Range", onReals(lowerRange));
  rules.add({"RandomNormal", "RandomStandardNormal", "UniformReal"}, onReals(lowerRandom));
}

}  // namespace

void addSelectionRules(RuleTable& rules) {
  rules.add({"ReduceFusion", "Reduce"}, onReals(lowerReduce));
  rules.add("Mean",
            onReals([](Builder& b, const NodeView& node) { return reduceAs(b, node, "ReduceMean"); }));
  rules.add("All", onReals([](Builder& b, const NodeView& node) { return reduceAs(b, node, "ReduceAll"); }));
  rules.add("CumSum", onReals(lowerCumSum));
  rules.add({"ArgMaxFusion", "ArgMax", "ArgMinFusion", "ArgMin"}, onReals(lowerArgExtreme));
  rules.add({"TopKFusion", "TopK"}, onReals(lowerTopK));
  rules.add("Unique", onReals(lowerUnique));
  rules.add("Gather", onReals(lowerGather));
  rules.add("GatherD", onReals(lowerGatherElements));
  rules.add("GatherNd", onReals([](Builder& b, const NodeView& node) {
              return b.gatherND(real(node, 0), node.input(1));
            }));
  rules.add({"EmbeddingLookupFusion", "EmbeddingLookup"}, onReals(lowerEmbeddingLookup));
  rules.add("ScatterNd", onReals(lowerScatterIntoZeros));
  rules.add({"ScatterNdUpdate", "TensorScatterAdd"}, onReals(lowerScatterInto));
  rules.add("ScatterElements", onReals(lowerScatterElements));
  rules.add("SparseToDense", onReals(lowerSparseToDense));
  rules.add("UnsortedSegmentSum", onReals(lowerSegmentSum));
  rules.add("OneHot", onReals(lowerOneHot));
  rules.add("Where", onReals(lowerWhere));
  rules.add("Select", onReals(lowerSelect));
  rules.add("NonZero", onReals([](Builder& b, const NodeView& node) {
              return b.transpose(coordinatesOfTrue(b, node), {1, 0});
            }));
  rules.add({"Triu", "Tril"}, onReals(lowerTriangle));
  rules.add("InvertPermutation", onReals(lowerInvertPermutation));
  addSources(rules);
}

}  // namespace opscope::mslite
