#include "formats/lowering/runtime_notes.h"

namespace opscope {
namespace {

constexpr std::string_view departureLead = "computed as the runtime does, not as the file says: ";
constexpr std::string_view doubtLead = "computed as the file says, but the runtime may differ: ";

bool holdsAnywhere(Value condition) {
  Builder& b = condition.builder();
  return b.running() && b.integer(b.cast(b.reduceAll(ReduceKind::Max, condition), DType::Int32)) != 0;
}

Value differsPastRounding(Value a, Value other) {
  Builder& b = a.builder();
  if (!isFloat(a.dtype()) && a.dtype() != DType::Int8) return b.compare(CompareKind::NotEqual, a, other);
  const Value x = b.cast(a, DType::Float32);
  const Value y = b.cast(other, DType::Float32);
  // Quantized kernels round twice.
  const Value allowed = isFloat(a.dtype()) ? b.unary(UnaryKind::Abs, x) * 1e-4 + 1e-6 : b.scalarLike(x, 2);
  const auto isNan = [&](Value value) { return b.compare(CompareKind::NotEqual, value, value); };
  return b.binary(BinaryKind::Or, b.compare(CompareKind::Greater, b.unary(UnaryKind::Abs, x - y), allowed),
                  b.binary(BinaryKind::Xor, isNan(x), isNan(y)));
}

}  // namespace

void noteDeparture(const NodeView& node, const std::string& how) {
  node.note(std::string(departureLead) + how);
}

Value departure(const NodeView& node, Value byFile, Value actual, const std::string& how) {
  if (holdsAnywhere(differsPastRounding(byFile, actual))) noteDeparture(node, how);
  return actual;
}

void noteDoubt(const NodeView& node, const std::string& why) { node.note(std::string(doubtLead) + why); }

void noteDoubtWhere(const NodeView& node, Value condition, const std::string& why) {
  if (holdsAnywhere(condition)) noteDoubt(node, why);
}

RuntimeNote runtimeNoteIn(std::string_view text) {
  if (text.find(doubtLead) != std::string_view::npos) return RuntimeNote::Doubt;
  return text.find(departureLead) != std::string_view::npos ? RuntimeNote::Departure : RuntimeNote::None;
}

}  // namespace opscope
