#include "base/limits.h"
#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/diagonals.h"
#include "formats/pt2/rules/rules.h"

// Ops that show their first tensor in another shape, or a part of it. They work on any element type, since
// views_after_write.cpp gives them positions.
namespace opscope::pt2 {
namespace {

Value reinterpreted(const Operator& op) {
  const Value x = op.self();
  const auto from = static_cast<int64_t>(elementSize(x.dtype()));
  const auto to = static_cast<int64_t>(elementSize(op.resultType()));
  if (from == to) return op.b.bitcast(x, op.resultType());
  Dims shape = x.shape();
  shape[x.axis(-1)] = x.dim(-1) * from / to;
  const Value grouped = to > from ? op.b.reshape(x, {x.size() * from / to, to / from}) : x;
  return op.b.reshape(op.b.bitcast(grouped, op.resultType()), shape);
}

Value view(const Operator& op) {
  if (op.has("dtype")) return reinterpreted(op);
  return op.b.reshape(
      op.self(), op.has("other") ? op.tensor("other").shape() : op.sizes(op.has("shape") ? "shape" : "size"));
}

Value replaceAxes(Value x, int first, int last, const Dims& sizes) {
  if (first > last) malformed("its first axis comes after its last");
  Dims shape = x.shape();
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + last + 1), sizes.begin(), sizes.end());
  return x.builder().reshape(x, shape);
}

Value flatten(const Operator& op) {
  const Value x = atLeastVector(op.self());
  const int first = x.axis(op.integer("start_dim"));
  const int last = x.axis(op.integer("end_dim"));
  return replaceAxes(x, first, last, {product(x.shape(), first, std::max(first, last) + 1)});
}

Value unflatten(const Operator& op) {
  const int axis = op.self().axis(op.integer("dim"));
  return replaceAxes(op.self(), axis, axis, op.sizes("sizes"));
}

// The export has settled which axes go: a dynamic one stays, even where a run gives it the size 1.
Value squeeze(const Operator& op) {
  const Value x = op.self();
  const Dims exported = op.node.inputInfo(0).declared.shape.value_or(x.shape());
  Ints axes = op.has("dim") ? op.ints("dim") : axisRange(0, x.rank());
  std::erase_if(axes, [&](int64_t axis) { return x.rank() == 0 || !exported.at(x.axis(axis)).is(1); });
  return op.b.squeeze(x, axes);
}

Value swapAxes(Value x, int64_t first, int64_t second) {
  if (x.rank() == 0) return x;
  Ints order = axisRange(0, x.rank());
  std::swap(order[x.axis(first)], order[x.axis(second)]);
  return x.builder().transpose(x, order);
}

Value moveAxes(const Operator& op) {
  const Value x = op.self();
  const Ints sources = op.ints("source");
  const Ints destinations = op.intsFor("destination", sources.size());
  Ints order(x.rank(), noId);
  for (size_t i = 0; i < sources.size(); ++i) order[x.axis(destinations[i])] = x.axis(sources[i]);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(order, axis) == 0) *std::ranges::find(order, noId) = axis;
  }
  return op.b.transpose(x, order);
}

Value expand(const Operator& op) {
  const Value x = op.self();
  op.ignore("implicit");
  Dims shape = op.has("other") ? op.tensor("other").shape() : op.sizes("size");
  for (int64_t i = 0; i < std::ssize(shape); ++i) {
    if (shape[i].is(-1)) shape[i] = x.dim(i - std::ssize(shape));
  }
  return op.b.broadcast(x, shape);
}

Value narrow(const Operator& op) {
  const int64_t axis = op.integer("dim");
  const Dim start = op.size("start");
  const bool fromEnd = start.isInteger() && start.value() < 0;
  return op.b.narrow(op.self(), axis, fromEnd ? start + op.self().dim(axis) : start, op.size("length"));
}

Values splitBy(Value x, int64_t axis, Dim size) {
  if (size.isInteger() && size.value() <= 0 && !x.dim(axis).is(0)) malformed("its parts have no size");
  const int64_t count = x.dim(axis).is(0) ? 1 : ceilDiv(x.dim(axis), size).value();
  if (count > limits::outputsPerNode)
    overLimit("{} parts are past the limit of {}", count, limits::outputsPerNode);
  Dims sizes(std::max<int64_t>(count, 1), size);
  sizes.back() = -1;
  return x.builder().split(x, axis, sizes);
}

Values split(const Operator& op) {
  const Value x = op.self();
  const int64_t axis = op.integer("dim");
  if (op.has("chunks"))
    return splitBy(x, axis, ceilDiv(x.dim(axis), std::max<int64_t>(op.integer("chunks"), 1)));
  if (op.has("split_sizes")) return op.b.split(x, axis, op.sizes("split_sizes"));
  const bool isOneSize =
      op.isTensor("split_size") || std::holds_alternative<int64_t>(op.node.attribute("split_size"));
  return isOneSize ? splitBy(x, axis, op.size("split_size")) : op.b.split(x, axis, op.sizes("split_size"));
}

Values splitAt(const Operator& op) {
  const Value x = op.self();
  const int64_t axis = op.integer("dim");
  Dims borders = op.has("sections") ? Dims() : op.sizes("indices");
  const int64_t count = op.has("sections") ? op.integer("sections") : 1;
  if (count > limits::outputsPerNode)
    overLimit("{} parts are past the limit of {}", count, limits::outputsPerNode);
  for (int64_t i = 1; i < count; ++i)
    borders.push_back(x.dim(axis) / count * i + std::min(i, x.dim(axis).value() % count));
  borders.push_back(x.dim(axis));
  Values parts;
  for (size_t i = 0; i < borders.size(); ++i)
    parts.push_back(op.b.slice(x, axis, {i == 0 ? 0 : borders[i - 1], borders[i]}));
  return parts;
}

Values unbind(const Operator& op) {
  const int64_t axis = op.integer("dim");
  Values parts = op.b.splitEvenly(op.self(), axis, op.self().dim(axis).value());
  for (Value& part : parts) part = op.b.squeeze(part, {axis});
  return parts;
}

Value diagonal(const Operator& op, Value x) {
  const Ints pair = {x.axis(op.integer("dim1")), x.axis(op.integer("dim2"))};
  Ints order = axisRange(0, x.rank());
  std::erase_if(order, [&](int64_t axis) { return axis == pair[0] || axis == pair[1]; });
  order.insert(order.end(), pair.begin(), pair.end());
  return diagonalOf(op.b.transpose(x, order), op.integer("offset"));
}

Value windows(const Operator& op) {
  Builder& b = op.b;
  const Value x = op.self();
  const int axis = x.axis(op.integer("dimension"));
  const Dim size = op.size("size");
  const int64_t step = op.integer("step");
  if (step < 1) malformed("its step is {}", step);
  const Value starts = b.iota(DType::Int64, (x.dim(axis) - size) / step + 1) * static_cast<double>(step);
  return b.moveAxis(b.gather(x, b.unsqueeze(starts, {1}) + b.iota(DType::Int64, size), axis), axis + 1, -1);
}

Value asStrided(const Operator& op, Value x) {
  Builder& b = op.b;
  if (!op.node.has("_memory_order"))
    unsupported("it reads the memory of a tensor that is part of a larger one");
  const Value memory = b.reshape(b.transpose(x, op.node.ints("_memory_order")), {x.size()});
  const Dims sizes = op.sizes("size");
  const Dims strides = op.sizes("stride");
  if (sizes.size() != strides.size())
    malformed("it has {} sizes and {} strides", sizes.size(), strides.size());
  Value positions = b.fromDim(op.has("storage_offset") ? op.size("storage_offset") : 0);
  for (size_t i = 0; i < sizes.size(); ++i)
    positions = b.unsqueeze(positions, {-1}) + b.iota(DType::Int64, sizes[i]) * b.fromDim(strides[i]);
  return b.gather(memory, positions, 0, 0, false);
}

}  // namespace

SliceRange sliceOf(const Operator& op) {
  const auto end = [&](std::string_view name) {
    return op.has(name) ? std::optional(op.size(name)) : std::nullopt;
  };
  return {end("start"), end("end"), op.integer("step")};
}

void addViews(const AtenRules& rules) {
  rules.add({"alias", "clone", "contiguous", "detach", "lift_fresh_copy", "positive"},
            [](const Operator& op) { return op.self(); });
  rules.add({"view", "_unsafe_view", "view_as", "reshape", "reshape_as"}, view);
  rules.add("flatten", flatten);
  rules.add("ravel", [](const Operator& op) { return op.b.reshape(op.self(), {op.self().size()}); });
  rules.add("unflatten", unflatten);
  rules.add("squeeze", squeeze);
  rules.add("unsqueeze", [](const Operator& op) { return op.b.unsqueeze(op.self(), {op.integer("dim")}); });
  rules.add("permute", [](const Operator& op) { return op.b.transpose(op.self(), op.ints("dims")); });
  rules.add({"transpose", "swapdims"},
            [](const Operator& op) { return swapAxes(op.self(), op.integer("dim0"), op.integer("dim1")); });
  rules.add("swapaxes",
            [](const Operator& op) { return swapAxes(op.self(), op.integer("axis0"), op.integer("axis1")); });
  rules.add("t", [](const Operator& op) { return swapAxes(op.self(), 0, -1); });
  rules.add("mT", [](const Operator& op) { return swapAxes(op.self(), -2, -1); });
  rules.add("numpy_T", [](const Operator& op) { return transposeOrReverse(op.self(), {}); });
  rules.add({"movedim", "moveaxis"}, moveAxes);
  rules.add({"expand", "expand_as", "broadcast_to"}, expand);
  rules.add("slice",
            [](const Operator& op) { return op.b.slice(op.self(), op.integer("dim"), sliceOf(op)); });
  rules.add("narrow", narrow);
  rules.add("select",
            [](const Operator& op) { return op.b.pick(op.self(), op.integer("dim"), op.size("index")); });
  rules.add({"split", "split_with_sizes", "chunk", "unsafe_split", "unsafe_chunk"}, split);
  rules.add("tensor_split", splitAt);
  rules.add("unbind", unbind);
  rules.add("diagonal", [](const Operator& op) { return diagonal(op, op.self()); });
  rules.add("diagonal_scatter", [](const Operator& op) {
    return replacedAt(op.self(), diagonal(op, positionsIn(op.self())), op.operand("src", op.resultType()));
  });
  rules.add("unfold", windows);
  rules.add("as_strided", [](const Operator& op) { return asStrided(op, op.self()); });
  rules.add("as_strided_scatter", [](const Operator& op) {
    return replacedAt(op.self(), asStrided(op, positionsIn(op.self())), op.operand("src", op.resultType()));
  });
}

}  // namespace opscope::pt2
