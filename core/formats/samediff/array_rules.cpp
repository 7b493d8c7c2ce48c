#include <algorithm>

#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/arrays/strided_slice.h"
#include "formats/lowering/control/list_ops.h"
#include "formats/samediff/rules.h"

namespace opscope::samediff {
namespace {

// The order of the elements may precede the sizes, as a negated letter.
Value reshape(const Op& op) {
  const int64_t first = op.arguments.integer(0, 0);
  const bool hasShapeInput = op.node.hasInput(1);
  if (first == -'f' || (hasShapeInput && first == 'f')) unsupported("it reshapes in column-major order");
  if (op.is2018() && !hasShapeInput && (first == 'c' || first == 'f')) {
    unsupported("its first integer, {}, may be a size or an order", first);
  }
  Dims shape = op.inputOrIntegers(1);
  if (!hasShapeInput && first == -'c') shape.erase(shape.begin());
  return op.b.reshape(op.input(0), shape);
}

Ints integersOrInput(const Op& op) {
  op.node.ignoreInputs({1});
  return op.arguments.integers.empty() ? toInts(op.inputOrIntegers(1)) : op.arguments.allIntegers();
}

Value concat(const Op& op) {
  const bool axisIsLastInput = op.arguments.flag(0);
  const int count = op.node.inputCount() - (axisIsLastInput ? 1 : 0);
  if (axisIsLastInput) op.arguments.ignoreIntegers();
  Values parts;
  for (int i = 0; i < count; ++i)
    parts.push_back(op.input(i).rank() == 0 ? op.b.reshape(op.input(i), {1}) : op.input(i));
  return op.b.concat(parts, axisIsLastInput ? op.b.integer(op.indices(count)) : op.arguments.integer(0));
}

// Of two inputs, the scalar one is the axis.
Values split(const Op& op) {
  const bool hasAxis = op.node.hasInput(1);
  const int data = hasAxis && op.input(0).rank() == 0 ? 1 : 0;
  const int64_t axis = op.arguments.integer(1, hasAxis ? op.b.integer(op.indices(1 - data)) : 0);
  return op.b.splitEvenly(op.input(data), axis, op.arguments.integer(0));
}

Value gather(const Op& op) {
  op.arguments.ignoreIntegers();
  const int64_t axis = op.node.hasInput(2) ? op.b.integer(op.indices(2)) : op.arguments.integer(0, 0);
  if (op.node.hasInput(1)) return op.b.gather(op.input(0), op.indices(1), axis, 0, false);
  const Ints rows = op.arguments.integersFrom(1, std::max<size_t>(op.arguments.integers.size(), 2) - 1);
  return op.b.gather(op.input(0), rows.size() == 1 ? op.b.fromDim(rows[0]) : op.b.fromDims(toDims(rows)),
                     axis, 0, false);
}

Value slice(const Op& op) {
  op.arguments.ignoreIntegers();
  const Value x = op.input(0);
  if (op.node.hasInput(2)) return sliceBySize(x, op.b.dims(op.indices(1)), op.b.dims(op.indices(2)));
  return sliceBySize(x, toDims(op.arguments.integersFrom(0, x.rank())),
                     toDims(op.arguments.integersFrom(x.rank(), x.rank())));
}

// Five masks, then the beginnings, ends and strides unless those are inputs.
Value sliceWithStrides(const Op& op) {
  const Ints bits = op.arguments.integersFrom(0, 5);
  const SliceMasks masks = {
      .begin = bits[0], .end = bits[2], .ellipsis = bits[1], .newAxis = bits[3], .shrinkAxis = bits[4]};
  const size_t count = (op.arguments.integers.size() - bits.size()) / 3;
  if (count > 0) op.node.ignoreInputsFrom(1);
  const auto list = [&](int which) {
    return count > 0 ? toDims(op.arguments.integersFrom(bits.size() + which * count, count))
                     : op.b.dims(op.indices(which + 1));
  };
  return stridedSlice(op.input(0), list(0), list(1), toInts(list(2)), masks);
}

Value pad(const Op& op) {
  const int64_t mode = op.arguments.integer(0);
  if (mode < 0 || mode > 2) malformed("there is no padding mode {}", mode);
  const Value x = op.input(0);
  const Margins margins = marginsOf(op.indices(1));
  // The input wins, and only mode 0 needs either.
  op.node.ignoreInputs({2});
  op.arguments.ignoreNumbers();
  if (mode != 0)
    return op.b.pad(x, margins.before, margins.after, mode == 1 ? PadMode::Reflect : PadMode::Symmetric);
  const Value fill =
      op.node.hasInput(2) ? op.b.cast(op.input(2), x.dtype()) : op.b.scalarLike(x, op.arguments.number(0, 0));
  return op.b.pad(x, margins.before, margins.after, PadMode::Constant, fill);
}

// A limit; or a start, a limit and maybe a step. They are inputs, or else integer or float arguments.
Value range(const Op& op) {
  op.arguments.ignoreIntegers();
  op.arguments.ignoreNumbers();
  Values bounds = op.node.inputs();
  if (bounds.empty()) {
    for (const int64_t bound : op.arguments.integers) bounds.push_back(op.b.fromDim(bound));
  }
  if (bounds.empty()) {
    for (const double bound : op.arguments.numbers) bounds.push_back(op.b.scalar(DType::Float64, bound));
  }
  if (bounds.empty()) malformed("it has no limit");
  const DType dtype = op.resultType(bounds[0].dtype());
  if (bounds.size() == 1) bounds.insert(bounds.begin(), op.b.scalar(dtype, 0));
  bounds.resize(3, op.b.scalar(dtype, 1));
  for (Value& bound : bounds) bound = op.b.reshape(op.b.cast(bound, dtype), {});
  return op.b.range(bounds[0], bounds[1], bounds[2]);
}

Value linearSpace(const Op& op) {
  op.arguments.ignoreNumbers();
  const Value start = op.input(0);
  const int64_t count = op.b.integer(op.indices(2));
  const bool givesEnd = op.arguments.flag(0, true);
  const auto steps = static_cast<double>(std::max<int64_t>(count - 1, 1));
  const Value step = givesEnd ? (op.input(1) - start) / steps : op.input(1);
  return start + op.b.iota(start.dtype(), count) * step;
}

Value fill(const Op& op) {
  op.arguments.ignoreNumbers();
  const Value element =
      op.node.hasInput(1) ? op.input(1) : op.b.scalar(DType::Float64, op.arguments.number(0));
  return op.b.broadcast(op.b.cast(op.b.reshape(element, {}), op.resultType(element.dtype())),
                        op.b.dims(op.indices(0)));
}

Value markIndices(const Op& op) {
  op.arguments.ignoreNumbers();
  op.node.ignoreInputs({1});
  const DType dtype = op.resultType(DType::Float32);
  const auto level = [&](int which) {
    const bool isInput = op.node.hasInput(2 + which);
    return isInput ? op.b.cast(op.input(2 + which), dtype)
                   : op.b.scalar(dtype, op.arguments.number(which, 1 - which));
  };
  const int64_t depth =
      op.arguments.integers.size() > 1 ? op.arguments.integer(1) : op.b.integer(op.indices(1));
  return oneHot(op.indices(0), depth, level(0), level(1), op.arguments.integer(0, -1));
}

Value filledLike(const Op& op, double value) {
  op.arguments.ignoreIntegers();
  return op.b.full(op.resultType(op.input(0).dtype()), op.input(0).shape(), value);
}

// As in TensorFlow, a list's ops take a handle first and a "flow" last. Here the flow holds the elements.
const TensorList& listOf(const Op& op) {
  op.node.ignoreInputs({0});
  op.arguments.ignoreIntegers();
  const Value flow = op.input(op.node.inputCount() - 1);
  if (op.b.running() && flow.object() == nullptr)
    unsupported("no flow input says which writes to the list it sees");
  return TensorList::from(flow);
}

void addListRules(RuleTable& rules) {
  rules.add("create_list", [](Builder& b, const NodeView& node) {
    const Dim length = node.hasInput(0) ? scalarDim(b, node.input(0)) : Dim(0);
    return Values{b.scalar(DType::Bool, 0), TensorList::ofLength(length, {}).toValue(b)};
  });
  rules.add("size_list", positional([](const Op& op) {
              return op.b.fromDim(listOf(op).length(), op.resultType(DType::Int32));
            }));
  rules.add("read_list", positional([](const Op& op) {
              return elementAt(op.b, listOf(op), scalarDim(op.b, op.indices(1)));
            }));
  rules.add("gather_list",
            positional([](const Op& op) { return gatherList(op.b, listOf(op), op.indices(1)); }));
  rules.add(
      "write_list", positional([](const Op& op) {
        return storeElement(listOf(op), scalarDim(op.b, op.indices(1)), op.input(2), true).toValue(op.b);
      }));
  rules.add("scatter_list", positional([](const Op& op) {
              return scatterRows(op.b, listOf(op), op.indices(1), op.input(2), true).toValue(op.b);
            }));
  rules.add("split_list", positional([](const Op& op) {
              op.node.ignoreInputs({0, 3});  // It replaces all elements.
              return splitIntoList(op.b, op.input(1), op.indices(2)).toValue(op.b);
            }));
}

Values check(Builder& b, const NodeView& node) {
  node.ignoreInputsFrom(0);  // It has no result.
  if (b.running() && truthOf(b, node.input(0)) == false) malformed("the assertion fails");
  return {};
}

Value assign(const Op& op) {
  const Value target = op.input(0);
  return op.b.broadcast(op.b.cast(op.input(1), target.dtype()),
                        broadcastShapes(target.shape(), op.input(1).shape()));
}

}  // namespace

void addArrayRules(RuleTable& rules) {
  rules.add({"identity", "identity_n", "stop_gradient", "loop_cond"},
            [](Builder&, const NodeView& node) { return node.rawInputs(); });
  rules.add("noop", [](Builder&, const NodeView& node) {
    node.ignoreInputsFrom(0);
    return Values();
  });
  rules.add("Assert", check);
  addListRules(rules);
  rules.add("assign", positional(assign));
  rules.add("unstack", positional([](const Op& op) {
              return unstack(op.input(0), op.arguments.integer(0), op.node.outputCount());
            }));
  rules.add("split", positional(split));
  rules.add("reshape", positional(reshape));
  rules.add("reshapeas",
            positional([](const Op& op) { return op.b.reshape(op.input(0), op.input(1).shape()); }));
  rules.add({"transpose", "permute"}, positional([](const Op& op) {
              return transposeOrReverse(op.input(0), toInts(op.inputOrIntegers(1)));
            }));
  rules.add("squeeze",
            positional([](const Op& op) { return squeezeOrAll(op.input(0), integersOrInput(op)); }));
  rules.add("expand_dims",
            positional([](const Op& op) { return op.b.unsqueeze(op.input(0), integersOrInput(op)); }));
  rules.add("concat", positional(concat));
  rules.add("stack", positional([](const Op& op) {
              return op.b.stack(op.node.inputs(), op.arguments.integer(0, 0));
            }));
  rules.add("tile", positional([](const Op& op) { return op.b.tile(op.input(0), op.inputOrIntegers(1)); }));
  rules.add("broadcast_to",
            positional([](const Op& op) { return op.b.broadcast(op.input(0), op.b.dims(op.indices(1))); }));
  rules.add("gather", positional(gather));
  rules.add("gather_nd",
            positional([](const Op& op) { return op.b.gatherND(op.input(0), op.indices(1), 0, false); }));
  rules.add("slice", positional(slice));
  rules.add("strided_slice", positional(sliceWithStrides));
  rules.add("pad", positional(pad));
  rules.add("scatter_nd_update", positional([](const Op& op) {
              return op.b.scatterND(op.input(0), op.indices(1), op.input(2), ScatterKind::Replace, false);
            }));
  rules.add("scatter_nd_add", positional([](const Op& op) {
              return op.b.scatterND(op.input(0), op.indices(1), op.input(2), ScatterKind::Add, false);
            }));
  rules.add("range", positional(range));
  rules.add({"lin_space", "linspace"}, positional(linearSpace));
  rules.add("fill", positional(fill));
  rules.add("onehot", positional(markIndices));
  rules.add("ones_as", positional([](const Op& op) { return filledLike(op, 1); }));
  rules.add({"zeros_as", "zeros_like", "zeroslike"},
            positional([](const Op& op) { return filledLike(op, 0); }));
  rules.add("shape_of", positional([](const Op& op) {
              op.arguments.ignoreIntegers();
              return op.b.shapeOf(op.input(0), op.resultType(DType::Int64));
            }));
  rules.add("size", positional([](const Op& op) {
              return op.b.fromDim(op.input(0).size(), op.resultType(DType::Int64));
            }));
  rules.add("rank", positional([](const Op& op) {
              return op.b.fromDim(op.input(0).rank(), op.resultType(DType::Int32));
            }));
  rules.add("size_at", positional([](const Op& op) {
              return op.b.fromDim(op.input(0).dim(op.arguments.integer(0)), op.resultType(DType::Int64));
            }));
}

}  // namespace opscope::samediff
