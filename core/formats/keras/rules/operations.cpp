#include <charconv>

#include "base/text.h"
#include "formats/keras/layer.h"
#include "formats/keras/rules/rules.h"
#include "formats/lowering/arrays/arrays.h"
#include "formats/lowering/arrays/einsum.h"
#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/arrays/strided_slice.h"
#include "formats/lowering/layers/activations.h"

// What keras.ops puts among the layers, and the TensorFlow functions that Keras 2 wraps for the same work.
namespace opscope::keras {
namespace {

// A constant of 64 bits was a Python number, which takes the other operands' type if it is of their kind.
bool isPythonNumber(const NodeView& node, int input) {
  const std::optional<Weight>& constant = node.inputInfo(input).weight;
  return constant && elementSize(constant->dtype()) == 8;
}

// The operands from `first` on, in one type.
Values promoted(const LayerCall& call, int first = 0) {
  Values operands = call.all("input");
  if (std::ssize(operands) <= first) malformed("an operand is missing");
  DType common = DType::Bool;
  bool hasReal = false, hasWhole = false;
  for (int i = first; i < std::ssize(operands); ++i) {
    const DType dtype = operands[i].dtype();
    hasReal = hasReal || isFloat(dtype);
    hasWhole = hasWhole || isInteger(dtype);
    if (isPythonNumber(call.node, i) || dtype == common) continue;
    const DType lower = std::min(dtype, common);
    common = std::max(dtype, common);
    if (!isReal(common) || (isSignedInteger(lower) && isUnsignedInteger(common)) ||
        (lower == DType::Float16 && common == DType::BFloat16))
      unsupported("operands of the types {} and {} are not implemented", dtypeName(lower), dtypeName(common));
  }
  if (hasReal && !isFloat(common)) common = DType::Float32;
  if (hasWhole && common == DType::Bool) common = DType::Int32;
  operands.erase(operands.begin(), operands.begin() + first);
  for (Value& operand : operands) operand = call.b.cast(operand, common);
  return operands;
}

std::pair<Value, Value> twoOperands(const LayerCall& call, int first = 0) {
  const Values operands = promoted(call, first);
  if (operands.size() != 2) malformed("it takes two operands, but has {}", operands.size());
  return {operands[0], operands[1]};
}

Value onlyOperand(const LayerCall& call) {
  const Value x = call.optional("input");
  if (!x) malformed("it has no operand");
  return x;
}

Value asReal(Value x) {
  if (x.dtype() == DType::Int64) unsupported("a real function of int64 is not implemented");
  return isFloat(x.dtype()) ? x : x.builder().cast(x, DType::Float32);
}

// The option that is given, of those that mean the same in Keras and TensorFlow.
std::string eitherOption(const LayerCall& call, const char* ofKeras, const char* ofTensorFlow) {
  return call.node.has(ofTensorFlow) ? ofTensorFlow : ofKeras;
}

DType typeOption(const LayerCall& call) {
  const std::string name = call.node.text("dtype");
  const std::optional<DType> dtype = parseDType(name);
  if (!dtype) unsupported("the type {} is not known", inQuotes(name));
  return *dtype;
}

Value subscript(const LayerCall& call) {
  const Value x = onlyOperand(call);
  if (call.optional("key")) return call.b.gather(x, call.optional("key"), 0);
  const std::string option = eitherOption(call, "key", "slice_spec");
  if (call.node.attribute(option).index() == 0)
    unsupported("only numbers, slices, None and ... are implemented as subscripts");
  Dims begin, end;
  Ints strides;
  SliceMasks masks;
  for (const std::string& text : call.node.texts(option)) {
    if (strides.size() >= 63) malformed("it has too many subscripts");
    const int64_t bit = int64_t{1} << strides.size();
    std::array<std::optional<int64_t>, 3> parts;
    size_t count = 0;
    for (size_t at = 0; at <= text.size() && text != "..." && text != "None"; ++at, ++count) {
      const size_t stop = std::min(text.find(':', at), text.size());
      if (count == 3 ||
          (stop > at && std::from_chars(&text[at], &text[stop], parts[count].emplace()).ptr != &text[stop]))
        unsupported("the subscript {} is not implemented", inQuotes(text));
      at = stop;
    }
    masks.ellipsis |= text == "..." ? bit : 0;
    masks.newAxis |= text == "None" ? bit : 0;
    masks.shrinkAxis |= count == 1 ? bit : 0;
    masks.begin |= count > 1 && !parts[0] ? bit : 0;
    masks.end |= count > 1 && !parts[1] ? bit : 0;
    begin.emplace_back(parts[0].value_or(0));
    end.push_back(count == 1 ? begin.back() + 1 : Dim(parts[1].value_or(0)));
    strides.push_back(parts[2].value_or(1));
  }
  return stridedSlice(x, begin, end, strides, masks);
}

Values split(const LayerCall& call) {
  const Value x = onlyOperand(call);
  const int64_t axis = call.node.integer("axis", 0);
  const std::string option = eitherOption(call, "indices_or_sections", "num_or_size_splits");
  if (std::holds_alternative<int64_t>(call.node.attribute(option)))
    return call.b.splitEvenly(x, axis, call.node.integer(option));
  if (option == "num_or_size_splits") return call.b.split(x, axis, toDims(call.node.ints(option)));
  Values parts;
  Dim start = 0;
  for (const int64_t stop : call.node.ints(option))
    parts.push_back(call.b.slice(x, axis, {std::exchange(start, stop), stop}));
  parts.push_back(call.b.slice(x, axis, {start}));
  return parts;
}

Value padded(const LayerCall& call) {
  static const std::map<std::string, PadMode> modes = {
      {"constant", PadMode::Constant}, {"reflect", PadMode::Reflect}, {"symmetric", PadMode::Symmetric}};
  const std::string mode = lowerCase(call.node.text("mode", "constant"));
  if (!modes.contains(mode)) unsupported("the mode {} is not implemented", inQuotes(mode));
  const Value x = onlyOperand(call);
  const Margins margins =
      marginsOf(call.b.constant(call.node.weight(eitherOption(call, "pad_width", "paddings"))));
  const Value fill = call.b.scalarLike(x, call.node.number("constant_values", 0));
  return call.b.pad(x, margins.before, margins.after, modes.at(mode), fill);
}

Ints axesOrAll(const LayerCall& call, Value x) {
  return call.isNone("axis") ? axisRange(0, x.rank()) : call.node.ints("axis");
}

// Adds each rule under its class in keras.ops, and under the names of TensorFlow's functions.
class Operations {
 public:
  explicit Operations(RuleTable& rules) : rules_(rules) {}

  template <class Lower>
  void add(const OpNames& classes, std::initializer_list<const char*> functions, Lower lower) {
    const Rule rule = onCall(lower);
    rules_.add(operationDomain, classes, rule);
    for (const char* function : functions) functions_->emplace(function, rule);
  }

  void addUnary(const OpNames& classes, std::initializer_list<const char*> functions,
                std::function<Value(Value)> formula) {
    add(classes, functions,
        [formula = std::move(formula)](const LayerCall& call) { return formula(onlyOperand(call)); });
  }
  void addReal(const OpNames& classes, std::initializer_list<const char*> functions, UnaryKind kind) {
    addUnary(classes, functions, [kind](Value x) { return x.builder().unary(kind, asReal(x)); });
  }
  void addBinary(const OpNames& classes, std::initializer_list<const char*> functions, BinaryKind kind) {
    add(classes, functions, [kind](const LayerCall& call) {
      const auto [x, y] = twoOperands(call);
      if (kind == BinaryKind::And || kind == BinaryKind::Or)
        return call.b.binary(kind, call.b.cast(x, DType::Bool), call.b.cast(y, DType::Bool));
      return kind == BinaryKind::Div ? asReal(x) / asReal(y) : call.b.binary(kind, x, y);
    });
  }
  void addComparison(const OpNames& classes, std::initializer_list<const char*> functions, CompareKind kind) {
    add(classes, functions, [kind](const LayerCall& call) {
      const auto [x, y] = twoOperands(call);
      return call.b.compare(kind, x, y);
    });
  }
  void addReduction(const OpNames& classes, std::initializer_list<const char*> functions, ReduceKind kind,
                    Value (*prepare)(Value)) {
    add(classes, functions, [=](const LayerCall& call) {
      const Value x = prepare(onlyOperand(call));
      return call.b.reduce(kind, x, axesOrAll(call, x), call.node.flag("keepdims", false));
    });
  }

  void addWrappers() {
    rules_.add({"TFOpLambda", "SlicingOpLambda"}, [functions = functions_](Builder& b, const NodeView& node) {
      const std::string function = node.text("function");
      if (!functions->contains(function))
        unsupported("the function tf.{} is not implemented", printable(function, 100));
      return functions->at(function)(b, node);
    });
  }

 private:
  RuleTable& rules_;
  std::shared_ptr<std::map<std::string, Rule>> functions_ = std::make_shared<std::map<std::string, Rule>>();
};

void addArithmetic(Operations& ops) {
  ops.addBinary("Add", {"__operators__.add", "math.add"}, BinaryKind::Add);
  ops.addBinary("Subtract", {"math.subtract"}, BinaryKind::Sub);
  ops.addBinary("Multiply", {"math.multiply"}, BinaryKind::Mul);
  ops.addBinary({"Divide", "TrueDivide"}, {"math.truediv", "math.divide"}, BinaryKind::Div);
  ops.addBinary("Power", {"math.pow"}, BinaryKind::Pow);
  ops.addBinary("Maximum", {"math.maximum"}, BinaryKind::Max);
  ops.addBinary("Minimum", {"math.minimum"}, BinaryKind::Min);
  ops.addBinary("LogicalAnd", {"math.logical_and"}, BinaryKind::And);
  ops.addBinary("LogicalOr", {"math.logical_or"}, BinaryKind::Or);
  ops.addComparison("Equal", {"math.equal", "__operators__.eq"}, CompareKind::Equal);
  ops.addComparison("NotEqual", {"math.not_equal", "__operators__.ne"}, CompareKind::NotEqual);
  ops.addComparison("Less", {"math.less"}, CompareKind::Less);
  ops.addComparison("LessEqual", {"math.less_equal"}, CompareKind::LessEqual);
  ops.addComparison("Greater", {"math.greater"}, CompareKind::Greater);
  ops.addComparison("GreaterEqual", {"math.greater_equal"}, CompareKind::GreaterEqual);
  ops.add("Where", {}, [](const LayerCall& call) {
    const auto [x, y] = twoOperands(call, 1);
    return call.b.select(call.b.cast(call.node.input(0), DType::Bool), x, y);
  });
  ops.add("Matmul", {"linalg.matmul"}, [](const LayerCall& call) {
    const auto [x, y] = twoOperands(call);
    return call.b.matMul(asReal(x), asReal(y), call.node.flag("transpose_a", false),
                         call.node.flag("transpose_b", false));
  });
  ops.add("Einsum", {},
          [](const LayerCall& call) { return einsum(call.node.text("subscripts"), promoted(call)); });
  ops.add("Clip", {"clip_by_value"}, [](const LayerCall& call) {
    return call.b.clamp(onlyOperand(call), call.node.number(eitherOption(call, "x_min", "clip_value_min")),
                        call.node.number(eitherOption(call, "x_max", "clip_value_max")));
  });
}

void addFunctions(Operations& ops) {
  ops.addUnary("Negative", {"math.negative"}, [](Value x) { return -x; });
  ops.addUnary("Absolute", {"math.abs"}, [](Value x) { return x.builder().unary(UnaryKind::Abs, x); });
  ops.addUnary("Square", {"math.square"}, [](Value x) { return x * x; });
  ops.addUnary("LogicalNot", {"math.logical_not"},
               [](Value x) { return x.builder().unary(UnaryKind::Not, x.builder().cast(x, DType::Bool)); });
  ops.addUnary("Relu", {"nn.relu"}, relu);
  ops.addUnary("Relu6", {"nn.relu6"}, relu6);
  ops.addUnary("Silu", {"nn.silu"}, [](Value x) { return swish(x); });
  ops.addUnary("HardSigmoid", {}, [](Value x) { return hardSigmoid(x); });
  ops.addUnary("HardSilu", {}, hardSwish);
  ops.addReal("Sqrt", {"math.sqrt"}, UnaryKind::Sqrt);
  ops.addReal("Rsqrt", {"math.rsqrt"}, UnaryKind::Rsqrt);
  ops.addReal("Exp", {"math.exp"}, UnaryKind::Exp);
  ops.addReal("Log", {"math.log"}, UnaryKind::Log);
  ops.addReal("Log1p", {"math.log1p"}, UnaryKind::Log1p);
  ops.addReal("Sin", {"math.sin"}, UnaryKind::Sin);
  ops.addReal("Cos", {"math.cos"}, UnaryKind::Cos);
  ops.addReal("Tanh", {"math.tanh"}, UnaryKind::Tanh);
  ops.addReal("Sigmoid", {"math.sigmoid"}, UnaryKind::Sigmoid);
  ops.addReal("Softplus", {"math.softplus"}, UnaryKind::Softplus);
  ops.add("Gelu", {"nn.gelu"}, [](const LayerCall& call) {
    return gelu(onlyOperand(call), call.node.flag("approximate", call.release()[0] >= 3));
  });
  ops.add("Softmax", {"nn.softmax"}, [](const LayerCall& call) {
    return call.b.softmax(onlyOperand(call), call.node.integer("axis", -1));
  });
  ops.add("LogSoftmax", {"nn.log_softmax"}, [](const LayerCall& call) {
    return call.b.softmax(onlyOperand(call), call.node.integer("axis", -1), true);
  });
  // Some releases put this one into the graph to compute masks.
  ops.add("ConvertToTensor", {}, [](const LayerCall& call) {
    return call.node.has("dtype") ? call.b.cast(onlyOperand(call), typeOption(call)) : onlyOperand(call);
  });
  ops.add("BroadcastTo", {}, [](const LayerCall& call) {
    return call.b.broadcast(onlyOperand(call), toDims(call.node.ints("shape")));
  });
  ops.add("Cast", {"cast"},
          [](const LayerCall& call) { return call.b.cast(onlyOperand(call), typeOption(call)); });
}

void addReductions(Operations& ops) {
  const auto same = [](Value x) { return x; };
  const auto truth = [](Value x) { return x.builder().cast(x, DType::Bool); };
  const auto summable = [](Value x) {
    if (!isFloat(x.dtype()) && elementSize(x.dtype()) < 4 && x.dtype() != DType::Bool)
      unsupported("a sum of narrow integers is not implemented");
    return x.dtype() == DType::Bool ? x.builder().cast(x, DType::Int32) : x;
  };
  const auto real = [](Value x) {
    if (!isFloat(x.dtype())) unsupported("a mean of integers is not implemented");
    return x;
  };
  ops.addReduction("Mean", {"math.reduce_mean"}, ReduceKind::Mean, real);
  ops.addReduction("Sum", {"math.reduce_sum"}, ReduceKind::Sum, summable);
  ops.addReduction("Max", {"math.reduce_max"}, ReduceKind::Max, same);
  ops.addReduction("Min", {"math.reduce_min"}, ReduceKind::Min, same);
  ops.addReduction("Any", {"math.reduce_any"}, ReduceKind::Max, truth);
  ops.addReduction("All", {"math.reduce_all"}, ReduceKind::Min, truth);
  ops.add("Argmax", {}, [](const LayerCall& call) {
    return call.b.cast(call.b.argReduce(true, onlyOperand(call), call.node.integer("axis"),
                                        call.node.flag("keepdims", false)),
                       DType::Int32);
  });
}

void addMovements(Operations& ops) {
  ops.add("GetItem", {"__operators__.getitem"}, subscript);
  ops.add("Split", {"split"}, split);
  ops.add("Reshape", {"reshape"}, [](const LayerCall& call) {
    return call.b.reshape(onlyOperand(call), toDims(call.node.ints(eitherOption(call, "newshape", "shape"))));
  });
  ops.add("Transpose", {"compat.v1.transpose", "transpose"}, [](const LayerCall& call) {
    return transposeOrReverse(onlyOperand(call), call.node.ints(eitherOption(call, "axes", "perm"), {}));
  });
  ops.add("ExpandDims", {"expand_dims"},
          [](const LayerCall& call) { return call.b.unsqueeze(onlyOperand(call), call.node.ints("axis")); });
  ops.add("Squeeze", {"compat.v1.squeeze", "squeeze"},
          [](const LayerCall& call) { return squeezeOrAll(onlyOperand(call), call.node.ints("axis", {})); });
  ops.add("Concatenate", {"concat"},
          [](const LayerCall& call) { return call.b.concat(promoted(call), call.node.integer("axis")); });
  ops.add("Stack", {"stack"},
          [](const LayerCall& call) { return call.b.stack(promoted(call), call.node.integer("axis", 0)); });
  ops.add("Pad", {"compat.v1.pad", "pad"}, padded);
  ops.add("Tile", {"tile"}, [](const LayerCall& call) {
    return call.b.tile(onlyOperand(call), toDims(call.node.ints(eitherOption(call, "repeats", "multiples"))));
  });
  ops.add("Swapaxes", {}, [](const LayerCall& call) {
    const Value x = onlyOperand(call);
    Ints order = axisRange(0, x.rank());
    std::swap(order[x.axis(call.node.integer("axis1"))], order[x.axis(call.node.integer("axis2"))]);
    return call.b.transpose(x, order);
  });
  ops.add("Flip", {"reverse"}, [](const LayerCall& call) {
    const Value x = onlyOperand(call);
    return reverseAxes(x, axesOrAll(call, x));
  });
  ops.add({"ZerosLike", "OnesLike"}, {}, [](const LayerCall& call) {
    const Value x = onlyOperand(call);
    return call.b.full(call.node.has("dtype") ? typeOption(call) : x.dtype(), x.shape(),
                       call.node.op() == "OnesLike" ? 1 : 0);
  });
}

}  // namespace

void addOperationRules(RuleTable& rules) {
  Operations operations(rules);
  for (const auto add : {addArithmetic, addFunctions, addReductions, addMovements}) add(operations);
  operations.addWrappers();
}

}  // namespace opscope::keras
