#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/diagonals.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/pt2/rules/rules.h"

// Ops that join, repeat, pad, reorder or convert tensors into new ones.
namespace opscope::pt2 {
namespace {

Values partsAsResult(const Operator& op) {
  Values parts = op.tensors("tensors");
  if (parts.empty() || std::ranges::count(parts, Value()) > 0) malformed("it has nothing to join");
  for (Value& part : parts) part = op.asResult(part);
  return parts;
}

Value concatenate(const Operator& op) {
  Values parts = partsAsResult(op);
  const Value first = parts[0];
  // An empty vector joins anything.
  std::erase_if(parts, [](Value part) { return part.rank() == 1 && part.dim(0).is(0); });
  const int64_t axis = op.integer("dim");
  return parts.empty() ? first : op.b.concat(parts, axis);
}

Value withRank(Value x, int64_t rank) { return x.builder().unsqueeze(x, axisRange(0, rank - x.rank())); }

Value stackSideways(const Operator& op) {
  Values parts = partsAsResult(op);
  for (Value& part : parts) part = withRank(part, op.name() == "vstack" ? 2 : 1);
  return op.b.concat(parts, op.name() == "vstack" || parts[0].rank() == 1 ? 0 : 1);
}

Value repeat(const Operator& op) {
  Dims repeats = op.sizes(op.name() == "tile" ? "dims" : "repeats");
  const Value x = withRank(op.self(), std::ssize(repeats));
  repeats.insert(repeats.begin(), x.rank() - repeats.size(), 1);
  return op.b.tile(x, repeats);
}

// Each position, as often as `counts` says.
Value repeatedPositions(Value counts) {
  Builder& b = counts.builder();
  const Value ends = b.cumulative(ReduceKind::Sum, b.cast(counts, DType::Int64), 0, false, false);
  const Value places = b.iota(DType::Int64, b.integer(b.reduceAll(ReduceKind::Sum, counts)));
  return b.squeeze(countBefore(b.unsqueeze(ends, {0}), b.unsqueeze(places, {0}), true), {0});
}

Value repeatEach(const Operator& op) {
  Builder& b = op.b;
  op.ignore("output_size");
  if (!op.has("self")) return op.asResult(repeatedPositions(op.tensor("repeats")));
  const Value x = op.has("dim") ? op.self() : b.reshape(op.self(), {op.self().size()});
  const int axis = x.axis(op.has("dim") ? op.integer("dim") : 0);
  if (op.isTensor("repeats") && !op.tensor("repeats").size().is(1))
    return b.gather(x, repeatedPositions(op.tensor("repeats")), axis);
  Dims wide = x.shape();
  wide.insert(wide.begin() + axis + 1, op.size("repeats"));
  Dims shape = x.shape();
  shape[axis] = shape[axis] * op.size("repeats");
  return b.reshape(b.broadcast(b.unsqueeze(x, {axis + 1}), wide), shape);
}

Value roll(const Operator& op) {
  Builder& b = op.b;
  const Ints given = op.ints("dims");
  const Ints axes = given.empty() ? Ints{0} : given;
  const Ints shifts = op.intsFor("shifts", axes.size());
  Value x = given.empty() ? b.reshape(op.self(), {op.self().size()}) : op.self();
  for (size_t i = 0; i < axes.size() && !x.size().is(0); ++i) {
    const int64_t size = x.dim(axes[i]).value();
    const int64_t kept = size - (shifts[i] % size + size) % size;
    x = b.concat({b.slice(x, axes[i], {kept}), b.slice(x, axes[i], {0, kept})}, axes[i]);
  }
  return b.reshape(x, op.self().shape());
}

PadMode padModeOf(const Operator& op) {
  const std::string mode = op.name() == "pad" ? op.node.text("mode") : std::string(op.name());
  if (mode.starts_with("constant")) return PadMode::Constant;
  if (mode.starts_with("reflect")) return PadMode::Reflect;
  if (mode.starts_with("replicat")) return PadMode::Edge;
  if (mode != "circular") malformed("it has an unknown mode");
  return PadMode::Wrap;
}

// The amounts come in pairs, from the last axis on.
Value pad(const Operator& op) {
  const Value x = op.self();
  const Dims amounts = op.sizes(op.has("padding") ? "padding" : "pad");
  if (amounts.size() % 2 != 0 || std::ssize(amounts) / 2 > x.rank())
    malformed("the padding {} does not fit {}", toString(amounts), toString(x.shape()));
  Dims before(x.rank(), 0);
  Dims after(x.rank(), 0);
  const PadMode mode = padModeOf(op);
  for (size_t i = 0; i < amounts.size(); ++i) {
    if (mode != PadMode::Constant && amounts[i].isInteger() && amounts[i].value() < 0)
      unsupported("only constant padding can crop");
    (i % 2 == 0 ? before : after)[x.rank() - 1 - i / 2] = amounts[i];
  }
  return op.b.pad(x, before, after, mode, op.has("value") ? op.operand("value", x.dtype()) : Value());
}

Value differences(const Operator& op) {
  Builder& b = op.b;
  const int64_t axis = op.integer("dim");
  Values parts;
  for (const char* name : {"prepend", "self", "append"}) {
    if (op.has(name)) parts.push_back(op.operand(name, op.resultType()));
  }
  Value x = b.concat(parts, axis);
  constexpr int64_t highestOrder = 1000;
  if (op.integer("n") > highestOrder) overLimit("its order is past the limit of {}", highestOrder);
  for (int64_t order = op.integer("n"); order > 0 && !x.dim(axis).is(0); --order) {
    const Dim length = x.dim(axis) - 1;
    x = b.binary(x.dtype() == DType::Bool ? BinaryKind::Xor : BinaryKind::Sub, b.narrow(x, axis, 1, length),
                 b.narrow(x, axis, 0, length));
  }
  return x;
}

Values broadcastAll(const Operator& op) {
  Values parts = op.tensors("tensors");
  if (op.name() == "meshgrid") {
    const bool swapsFirstTwo = op.node.text("indexing", "ij") == "xy" && parts.size() > 1;
    for (size_t i = 0; i < parts.size(); ++i) {
      Dims shape(parts.size(), 1);
      shape[swapsFirstTwo && i < 2 ? 1 - i : i] = parts[i].size();
      parts[i] = op.b.reshape(parts[i], shape);
    }
  }
  Dims shape;
  for (const Value part : parts) shape = broadcastShapes(shape, part.shape());
  for (Value& part : parts) part = op.b.broadcast(part, shape);
  return parts;
}

}  // namespace

void addJoins(const AtenRules& rules) {
  rules.add({"cat", "concat", "concatenate"}, concatenate);
  rules.add("stack", [](const Operator& op) { return op.b.stack(partsAsResult(op), op.integer("dim")); });
  rules.add({"hstack", "vstack"}, stackSideways);
  rules.add({"repeat", "tile"}, repeat);
  rules.add("repeat_interleave", repeatEach);
  rules.add("roll", roll);
  rules.add("flip", [](const Operator& op) { return reverseAxes(op.self(), op.ints("dims")); });
  rules.add({"pad", "constant_pad_nd", "reflection_pad1d", "reflection_pad2d", "reflection_pad3d",
             "replication_pad1d", "replication_pad2d", "replication_pad3d"},
            pad);
  rules.add("diff", differences);
  rules.add({"broadcast_tensors", "meshgrid"}, broadcastAll);
  rules.add("tril", [](const Operator& op) {
    return keepDiagonals(op.self(), std::nullopt, op.integer("diagonal"));
  });
  rules.add("triu", [](const Operator& op) {
    return keepDiagonals(op.self(), op.integer("diagonal"), std::nullopt);
  });
  rules.add("diag", [](const Operator& op) {
    const int64_t offset = op.integer("diagonal");
    return op.self().rank() == 1 ? diagonalMatrices(op.self(), offset) : diagonalOf(op.self(), offset);
  });
  rules.add({"to", "_to_copy", "type_as"}, [](const Operator& op) {
    op.ignore("other");
    return op.asResult(op.self());
  });
  rules.add("copy", [](const Operator& op) {
    const Value source = op.operand("src", op.resultType());
    const Dims& shape = op.self().shape();
    return op.b.broadcast(op.b.squeeze(source, axisRange(0, source.rank() - std::ssize(shape))), shape);
  });
}

}  // namespace opscope::pt2
