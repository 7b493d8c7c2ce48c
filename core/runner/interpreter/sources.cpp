#include <cmath>

#include "base/data_files.h"
#include "base/text.h"
#include "engine/builder/program_writer.h"
#include "runner/conditions.h"
#include "runner/inputs.h"
#include "runner/interpreter/interpreter.h"

// Values that no rule computes: feeds, weights, variables and generated inputs.
namespace opscope {
namespace {

// Converters clamp a mask or an open bound to the narrow type's range, so that 0 times it stays 0. No weight
// is as large as these, and a negative scalar that does not fit is a mask at any size.
Value withMasksClamped(Value x, DType narrow) {
  constexpr double leastOpenBound = 1e9;
  Builder& b = x.builder();
  const double top = highestValue(narrow);
  const Value isOpen =
      b.binary(BinaryKind::Or, b.compare(CompareKind::GreaterEqual, x, leastOpenBound),
               b.compare(CompareKind::LessEqual, x, x.size().is(1) ? -top : -leastOpenBound));
  const Value isFinite = b.compare(CompareKind::Less, b.unary(UnaryKind::Abs, x), HUGE_VAL);
  return b.select(b.binary(BinaryKind::And, isOpen, isFinite), b.clamp(x, -top, top), x);
}

// Names the checkpoint that a model's variables were read from; "" if it has none.
std::string checkpointNote(const Model& model) {
  std::string text;
  for (const auto& [name, value] : model.properties) {
    if (name == "Checkpoint") {
      text = fmt::format("variables have their values from the checkpoint '{}'",
                         printable(model.dataFiles->folder().pathOf(value)));
    }
    if (name == "Checkpoints in the folder") text += fmt::format(", one of {} in its folder", value);
  }
  return text;
}

}  // namespace

void Interpreter::note(RunNote::Kind kind, const TensorRef& tensor, const std::string& text) {
  if (builder_.running() && noted_.insert(text).second) notes_.push_back({kind, tensor, text});
}

Value Interpreter::rounded(Value value) {
  if (options_.roundTo == DType::Float32 || !value || value.type().dtype != DType::Float32) return value;
  Value& result = rounded_[value.slot()];
  if (!result) {
    const bool isConstant = builder_.writer().isConstant(value.slot());
    const Value narrow =
        builder_.cast(isConstant ? withMasksClamped(value, options_.roundTo) : value, options_.roundTo);
    result = builder_.cast(narrow, DType::Float32);
  }
  return rounded_[result.slot()] = result;
}

Value Interpreter::given(const Weight& data) {
  builder_.setOrigin(-1);
  return rounded(builder_.input(data));
}

void Interpreter::placeFeeds() {
  for (const auto& [ref, tensor] : options_.feeds) {
    const ValueInfo& info = valueAt(model_, ref);
    Place* place = &rootPlace_;
    for (const Call& call : ref.scope.calls) place = &place->inside(call);
    if (info.isVariable()) {
      fedVariables_.emplace(info.variableKey, tensor);
    } else {
      place->feeds.emplace(ref.value, tensor);
    }
  }
  for (const Graph& graph : model_.graphs) {
    for (const ValueInfo& info : graph.values) {
      if (info.isVariable() && info.weight) storedVariables_.emplace(info.variableKey, *info.weight);
    }
  }
}

Value Interpreter::source(CallFrame& frame, ValueId id) {
  const ValueInfo& info = frame.graph.values[id];
  const auto name = [&] { return inQuotes(qualifiedName(model_, TensorRef{frame.place.scope, id})); };
  const bool isInput = frame.place.scope.calls.empty() && inputTypes_.contains(id);
  // No step has begun for it, and it must not count as part of whichever came before.
  if (!isComputed(frame, id)) builder_.setOrigin(-1);
  try {
    if (!info.absence.empty() && !builder_.running()) return builder_.unknown(info.declared);
    if (!info.absence.empty()) malformed("{}", info.absence);
    if (info.isVariable()) return variable(frame, id);
    // Shape inference takes a default as a constant, so that the sizes which follow from it are known.
    if (info.weight && isInput && builder_.running()) {
      note(RunNote::Kind::DefaultInput, {frame.place.scope, id},
           "input " + name() + " has the model's default value");
      return given(*info.weight);
    }
    if (info.weight) return rounded(builder_.constant(*info.weight));
    if (isInput) return builder_.running() ? generatedInput(frame, id) : builder_.unknown(inputTypes_.at(id));
    malformed("nothing gives it a value");
  } catch (const Error& error) {
    if (builder_.running()) return failure(inContext((isInput ? "input " : "tensor ") + name(), error));
    return builder_.unknown({.dtype = info.declared.dtype});
  }
}

Value Interpreter::generatedInput(const CallFrame& frame, ValueId id) {
  TensorType type = inputTypes_.at(id);
  if (!isReal(type.dtype))
    unsupported("it is {}, which opscope cannot generate; feed it or a later tensor", type.toString());
  const bool isFlag = (!type.shape || (type.dtype == DType::Bool && type.shape->empty())) &&
                      decidesBranch(model_, options_.root, id);
  if (isFlag && type.dtype == DType::Bool) {
    // It is nearly always "training", and a random choice of that would help nobody.
    note(RunNote::Kind::GeneratedInput, {frame.place.scope, id},
         fmt::format("input {} was not given; it decides a branch, and is taken as false",
                     inQuotes(frame.graph.valueName(id))));
    return given(Weight(Tensor::scalar(DType::Bool, 0)));
  }
  if (isFlag) type.shape = Dims();
  if (!type.shape) unsupported("the model does not give its shape, so it cannot be generated; feed it");
  Ints shape;
  std::vector<std::string> assumed;
  for (const Dim dim : *type.shape) {
    shape.push_back(dim.nominal());
    for (const std::string& name : dim.names()) assumed.push_back(printable(name, 60) + "=1");
  }
  const uint64_t seed = options_.seed * 0x9e3779b97f4a7c15 + id;
  note(RunNote::Kind::GeneratedInput, {frame.place.scope, id},
       fmt::format("input {} was not given; generated {}{} from seed {}{}",
                   inQuotes(frame.graph.valueName(id)), dtypeName(type.dtype), toString(shape), options_.seed,
                   assumed.empty() ? "" : " with " + joined(assumed, ", ")));
  return given(Weight::seeded(type.dtype, shape, seed, [dtype = type.dtype, shape, seed] {
    return generateTensor(dtype, shape, seed);
  }));
}

Value Interpreter::variable(CallFrame& frame, ValueId id) {
  const ValueInfo& info = frame.graph.values[id];
  if (const auto known = variables_.find(info.variableKey); known != variables_.end()) return known->second;
  auto handle = std::make_shared<VariableHandle>();
  handle->key = info.variableKey;
  handle->number = variableNumbers_.try_emplace(info.variableKey, variableNumbers_.size() + 1).first->second;
  handle->place = {frame.place.scope, id};
  if (const auto fed = fedVariables_.find(info.variableKey); fed != fedVariables_.end()) {
    handle->initial = given(fed->second);
  } else if (const auto stored = storedVariables_.find(info.variableKey); stored != storedVariables_.end()) {
    handle->initial = given(stored->second);
    handle->source = RunNote::Kind::StoredVariable;
  } else if (info.initializer != noId) {
    if (!frame.values[info.initializer])
      malformed("its initializer depends on the variable itself through a cycle");
    handle->initial = frame.values[info.initializer];
    handle->source = RunNote::Kind::InitializedVariable;
  }
  if (!builder_.running() && handle->initial) {
    // A variable may be written, so its first value says nothing about shapes that are computed from it.
    const bool declaresAll =
        info.declared.isConcrete() && isReal(info.declared.dtype) && !handle->initial.type().isConcrete();
    if (declaresAll || handle->initial.object() == nullptr) {
      handle->initial = builder_.unknown(declaresAll ? info.declared : handle->initial.type());
    }
  }
  const Value result = builder_.object(handle);
  if (handle->initial) variables_[info.variableKey] = result;
  return result;
}

Value Interpreter::read(Value raw, const Writes& writes) {
  if (!raw || raw.object() == nullptr) return raw;
  if (raw.as<Failure>() != nullptr || raw == dead_) throw UpstreamFailure{raw};
  const auto* handle = raw.as<VariableHandle>();
  if (handle == nullptr) return raw;
  if (const Value written = writes.latest(handle->number)) return written;
  if (!handle->initial && !builder_.running())
    return builder_.unknown(valueAt(model_, handle->place).declared);
  if (!handle->initial) {
    malformed("variable {} has no value: no checkpoint holds it and nothing initializes it",
              inQuotes(handle->key));
  }
  if (handle->source && builder_.running()) {
    const bool stored = handle->source == RunNote::Kind::StoredVariable;
    std::string text = stored ? checkpointNote(model_) : "";
    if (text.empty())
      text = fmt::format("variable {} has {}", inQuotes(handle->key),
                         stored ? "its stored value" : "its initializer's value");
    note(*handle->source, handle->place, text);
  }
  return read(handle->initial, {});
}

}  // namespace opscope
