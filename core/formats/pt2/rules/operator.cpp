#include "formats/pt2/rules/operator.h"

#include <array>

#include "base/text.h"
#include "model/catalog.h"

namespace opscope::pt2 {
namespace {

int classOf(DType type) { return isComplex(type) ? 3 : isFloat(type) ? 2 : isInteger(type) ? 1 : 0; }

DType promote(DType a, DType b) {
  if (a == DType::Unknown || b == DType::Unknown) return a == DType::Unknown ? b : a;
  if (a == b) return a;
  if (classOf(a) != classOf(b)) return classOf(a) > classOf(b) ? a : b;
  if (elementSize(a) != elementSize(b)) return elementSize(a) > elementSize(b) ? a : b;
  if (elementSize(a) == 2 && isFloat(a)) return DType::Float32;
  if (elementSize(a) == 1 && isInteger(a)) return DType::Int16;
  unsupported("{} and {} have no common type", dtypeName(a), dtypeName(b));
}

bool isItemOf(std::string_view inputName, std::string_view list) {
  return inputName.size() > list.size() && inputName.starts_with(list) && inputName[list.size()] == '[';
}

}  // namespace

std::string_view Operator::name() const {
  const std::string_view op = node.op();
  return op.ends_with('_') && !op.ends_with("__") ? op.substr(0, op.size() - 1) : op;
}

int Operator::position(std::string_view argument) const {
  const std::vector<std::string>& names = node.node().inputNames;
  const auto found = std::ranges::find(names, argument);
  return found == names.end() ? noId : static_cast<int>(found - names.begin());
}

bool Operator::has(std::string_view argument) const { return isTensor(argument) || node.has(argument); }

Value Operator::self() const { return tensor(isTensor("input") ? "input" : "self"); }

Value Operator::tensor(std::string_view argument) const {
  if (!isTensor(argument)) malformed("it has no tensor {}", inQuotes(argument));
  return node.input(position(argument));
}

Value Operator::optionalTensor(std::string_view argument) const {
  return has(argument) ? tensor(argument) : Value();
}

Values Operator::tensors(std::string_view argument) const {
  Values values;
  for (int i = 0; i < node.inputCount(); ++i) {
    if (isItemOf(node.node().inputNames[i], argument)) values.push_back(node.optionalInput(i));
  }
  return values;
}

DType Operator::literalType(std::string_view argument) const {
  const AttributeValue& literal = node.attribute(argument);
  if (std::holds_alternative<bool>(literal)) return DType::Bool;
  return std::holds_alternative<int64_t>(literal) ? DType::Int64 : DType::Float32;
}

Value Operator::operand(std::string_view argument, DType dtype) const {
  if (isTensor(argument)) return b.cast(tensor(argument), dtype);
  if (!isReal(dtype)) unsupported("opscope does not compute this op on {}", dtypeName(dtype));
  if (literalType(argument) != DType::Int64 || !isInteger(dtype))
    return b.scalar(dtype, node.number(argument));
  return b.constant(Tensor::fromInts(dtype, {}, {node.integer(argument)}));
}

DType Operator::commonType(std::initializer_list<std::string_view> arguments) const {
  std::array<DType, 3> byPriority{};  // Tensors with axes, those without, and numbers.
  for (const std::string_view argument : arguments) {
    if (!has(argument)) continue;
    const Value x = isTensor(argument) ? tensor(argument) : Value();
    DType& type = byPriority[!x ? 2 : x.rank() == 0 ? 1 : 0];
    type = promote(type, x ? x.dtype() : literalType(argument));
  }
  DType common = DType::Unknown;
  for (const DType type : byPriority) {
    if (common == DType::Unknown || classOf(type) > classOf(common)) common = type;
  }
  return common;
}

Dim Operator::size(std::string_view argument) const {
  if (!isTensor(argument)) return node.integer(argument);
  return b.dims(b.reshape(tensor(argument), {1}))[0];
}

Dims Operator::sizes(std::string_view argument) const {
  if (isTensor(argument)) return b.dims(tensor(argument));
  const auto* partlyComputed = std::get_if<Shape>(&node.attribute(argument));
  if (partlyComputed == nullptr) return toDims(node.ints(argument));
  Dims sizes = partlyComputed->value_or(Dims());
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (const std::string item = fmt::format("{}[{}]", argument, i); isTensor(item)) sizes[i] = size(item);
  }
  return sizes;
}

Ints Operator::intsFor(std::string_view argument, size_t axes) const {
  const Ints given = ints(argument);
  if (given.size() != 1 && given.size() != axes)
    malformed("{} is {}, which does not fit {} axes", inQuotes(argument), toString(given), axes);
  return given.size() == 1 ? Ints(axes, given[0]) : given;
}

double Operator::number(std::string_view argument) const {
  return isTensor(argument) ? b.number(tensor(argument)) : node.number(argument);
}

void Operator::ignore(std::string_view argument) const {
  node.ignore({argument});
  for (int i = 0; i < node.inputCount(); ++i) {
    const std::string& input = node.node().inputNames[i];
    if (input == argument || isItemOf(input, argument)) node.ignoreInputs({i});
  }
}

DType Operator::resultType() const {
  const DType dtype = node.outputInfo(0).declared.dtype;
  if (dtype == DType::Unknown) unsupported("its result has a type that opscope does not know");
  return dtype;
}

Value Operator::random(Distribution distribution, const Dims& shape) const {
  node.note("its random numbers are opscope's own; PyTorch draws different ones");
  return b.random(distribution, DType::Float32, shape, node.seed(),
                  {0, static_cast<uint64_t>(node.repetition())});
}

void AtenRules::addMany(const OpNames& ops, const Many& rule) const {
  const Rule lower = [rule](Builder& b, const NodeView& node) { return rule(Operator(b, node)); };
  table_.add(domain_, ops, lower);
  for (const std::string& op : ops.names) {
    if (!op.ends_with('_')) table_.add(domain_, op + "_", lower);
  }
}

void AtenRules::add(const OpNames& ops, Values (*rule)(const Operator&)) const { addMany(ops, rule); }
void AtenRules::add(const OpNames& ops, Value (*rule)(const Operator&)) const { addClosure(ops, rule); }

void AtenRules::addClosure(const OpNames& ops, const One& rule) const {
  addMany(ops, [rule](const Operator& op) { return Values{rule(op)}; });
}

Value atLeastVector(Value x) { return x.rank() == 0 ? x.builder().reshape(x, {1}) : x; }

}  // namespace opscope::pt2
