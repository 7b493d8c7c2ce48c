#include "engine/builder/program_writer.h"

#include <algorithm>
#include <bit>

#include "base/limits.h"
#include "base/system_limits.h"
#include "engine/loop_tracer.h"

namespace opscope {
namespace {

// Equal for instructions that compute the same; nothing for primitives that are not worth sharing.
std::optional<Fingerprint> sharingKey(const Primitive& primitive, const Values& operands,
                                      const TensorType& type) {
  const bool isWorthIt =
      familyOf(primitive) == Family::View || holds<prim::Concat, prim::Binary, prim::Cast>(primitive);
  if (!isWorthIt || !type.isConcrete()) return std::nullopt;
  Fingerprint key = fingerprintOf(primitive).add(static_cast<uint64_t>(type.dtype)).add(toInts(*type.shape));
  for (const Value operand : operands) key.add(operand.slot());
  return key;
}

void checkShape(const TensorType& type) {
  if (!type.shape) return;
  if (type.shape->size() > limits::tensorRank) {
    overLimit("a tensor has {} axes; the limit is {}", type.shape->size(), limits::tensorRank);
  }
  Dim extent = 1;  // Multiplying checks that strides fit in 64 bits, even where a size is 0.
  for (const Dim dim : *type.shape) {
    if (dim.isInteger() && dim.value() < 0)
      malformed("the shape {} has a negative size", toString(*type.shape));
    if (dim.isInteger() && !dim.is(0)) extent = extent * dim;
  }
}

}  // namespace

Values ProgramWriter::append(Primitive primitive, const Values& operands, std::vector<TensorType> types) {
  if (std::ssize(program_.instructions) >= limits::primitivesPerRun) {
    overLimit("with its loops unrolled the program is past the limit of {} primitives",
              limits::primitivesPerRun);
  }
  // One node can unroll into millions of primitives. A failure is kept as an Unknown, so that must still go
  // in.
  constexpr double bytesEach = 400;
  if (!holds<prim::Unknown>(primitive)) requireMemory(bytesEach, "with its loops unrolled the program");
  Instruction instruction{std::move(primitive), {}, {}, origin_};
  for (const Value operand : operands) {
    if (const Object* held = operand.object()) malformed("expected a tensor, but got {}", held->kind());
    instruction.operands.push_back(operand.slot());
  }
  for (const TensorType& type : types) checkShape(type);
  Values results;
  for (TensorType& type : types) {
    instruction.results.push_back(static_cast<Slot>(program_.slots.size()));
    results.emplace_back(&builder_, instruction.results.back());
    program_.slots.push_back({std::move(type), static_cast<int32_t>(program_.instructions.size())});
  }
  isConstant_.resize(program_.slots.size());
  variesInLoop_.resize(program_.slots.size(),
                       std::ranges::any_of(instruction.operands, [&](Slot slot) { return variesInLoop(slot); }));
  known_.noteAdded(program_.instructions.emplace_back(std::move(instruction)));
  return results;
}

Value ProgramWriter::add(Primitive primitive, const Values& operands, TensorType type) {
  const bool fromConstants =
      !operands.empty() && std::all_of(operands.begin(), operands.end(),
                                       [&](Value operand) { return operand && isConstant_[operand.slot()]; });
  const std::optional<Fingerprint> key = fromConstants ? sharingKey(primitive, operands, type) : std::nullopt;
  if (const auto shared = key ? derivedConstants_.find(*key) : derivedConstants_.end();
      shared != derivedConstants_.end())
    return shared->second;
  const Value result = append(std::move(primitive), operands, {std::move(type)})[0];
  isConstant_[result.slot()] = fromConstants;
  if (key) derivedConstants_[*key] = result;
  return result;
}

Values ProgramWriter::addDataDependent(Primitive primitive, const Values& operands,
                                       const std::vector<TensorType>& types) {
  Values results = append(std::move(primitive), operands, types);
  if (!running()) return results;
  std::vector<TensorType> computed;
  computed.reserve(results.size());
  for (const Value result : results) computed.push_back(run(result.slot()).type());
  for (size_t i = 0; i < results.size(); ++i) program_.slots[results[i].slot()].type = computed[i];
  return results;
}

Value ProgramWriter::addConstant(const Weight& data) {
  // The instruction keeps the weight alive, so its identity is not reused.
  if (const auto found = weights_.find(data.identity()); found != weights_.end()) return found->second;
  const Value result = append(prim::Constant{data}, {}, {data.type()})[0];
  isConstant_[result.slot()] = true;
  weights_[data.identity()] = result;
  return result;
}

Value ProgramWriter::addScalar(DType dtype, double value) {
  const Fingerprint key =
      fingerprintOf(prim::Unknown{}).add(static_cast<uint64_t>(dtype)).add(std::bit_cast<uint64_t>(value));
  if (const auto shared = derivedConstants_.find(key); shared != derivedConstants_.end())
    return shared->second;
  const Value result = addConstant(Weight(Tensor::scalar(dtype, value)));
  derivedConstants_[key] = result;
  return result;
}

Value ProgramWriter::addObject(std::shared_ptr<const Object> object) {
  const Value result = append(prim::Unknown{}, {}, {{DType::Variant, std::nullopt}})[0];
  objects_[result.slot()] = std::move(object);
  return result;
}

Value ProgramWriter::addStandIn(TensorType type) {
  const Value result = append(prim::Unknown{}, {}, {std::move(type)})[0];
  variesInLoop_[result.slot()] = true;
  return result;
}

Tensor ProgramWriter::run(Slot slot) const {
  if (variesInLoop(slot)) throw NotRollable();
  return evaluator_(slot);
}

const Object* ProgramWriter::object(Slot slot) const {
  if (program_.type(slot).dtype != DType::Variant) return nullptr;
  const auto found = objects_.find(slot);
  return found == objects_.end() ? nullptr : found->second.get();
}

std::optional<Tensor> ProgramWriter::evaluate(Value x) {
  if (const Object* held = x.object()) malformed("expected a tensor, but got {}", held->kind());
  const TensorType& type = x.type();
  // A large tensor is not worth the detour, and a run needs no partial knowledge.
  if (!running() || isConstant_[x.slot()]) {
    if (const Tensor& tensor = known_.content(x.slot()).tensor; tensor.valid()) return tensor;
  }
  if (type.isConcrete() && isReal(type.dtype) && type.elementCount().is(0)) {
    return Tensor::zeros(type.dtype, toInts(*type.shape));
  }
  const auto* constant = std::get_if<prim::Constant>(&program_.producer(x.slot()).primitive);
  if (constant != nullptr && (running() || constant->data.size() <= KnownValues::mostElements)) {
    return constant->data.load();
  }
  return running() ? std::optional(run(x.slot())) : std::nullopt;
}

void requireSameType(Value a, Value b) {
  if (a.dtype() != b.dtype())
    malformed("the types differ, {} and {}", dtypeName(a.dtype()), dtypeName(b.dtype()));
}

void requireReal(Value x) {
  if (const Object* held = x.object()) malformed("expected a tensor, but got {}", held->kind());
  if (!isReal(x.dtype())) unsupported("opscope does not compute with {} tensors", dtypeName(x.dtype()));
}

void requireFloat(Value x) {
  requireReal(x);
  if (!isFloat(x.dtype())) unsupported("it needs floats, but the tensor is {}", dtypeName(x.dtype()));
}

void requireRank(Value x, int rank, std::string_view what) {
  if (x.rank() != rank)
    malformed("{} must have {} axes, but the shape is {}", what, rank, toString(x.shape()));
}

Dim unify(Dim a, Dim b, std::string_view what) {
  if (a.differsFrom(b)) malformed("{} differ, {} and {}", what, a.value(), b.value());
  return b.isInteger() || a.isUnknown() ? b : a;
}

}  // namespace opscope
