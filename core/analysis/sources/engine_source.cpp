#include "analysis/sources/engine_source.h"

#include <algorithm>

#include "analysis/slot_walk.h"
#include "analysis/sources/plain_channels.h"
#include "analysis/tensor_stream.h"
#include "base/text.h"
#include "engine/device.h"
#include "engine/loop_body.h"
#include "tensor/convert.h"

namespace opscope {
namespace {

// Strings are compared as labels: each is a number that a double holds exactly, the same in every model.
Tensor asLabels(const Tensor& strings) {
  Ints labels;
  for (const std::string& text : strings.strings())
    labels.push_back(static_cast<int64_t>(std::hash<std::string>()(text) >> 12));
  return Tensor::fromInts(DType::Int64, strings.shape(), labels);
}

OrderedTensor toReal(const Model& model, const SourceTensor& tensor, const StoredResult& stored,
                     Device& device) {
  if (stored.buffer.dtype() == DType::String) return {asLabels(stored.buffer), stored.order};
  OrderedTensor values{device.download(stored.buffer), stored.order};
  if (tensor.quantization.perChannel()) values = OrderedTensor::rowMajor(values.inRowMajor());
  return withPlainChannels(model, tensor, {realValues(values.data, tensor.quantization), values.order});
}

// Strings are put together while their node is lowered, so the program has them as a constant.
std::optional<NodeRef> makerOfStrings(const Session& session, Slot slot) {
  const StepNumber origin = session.program().producer(slot).origin;
  if (origin < 0 || session.program().type(slot).dtype != DType::String) return std::nullopt;
  return session.step(origin).node;
}

StoredResult toStored(const Model& model, const SourceTensor& tensor, OrderedTensor values, Device& device) {
  values = withStoredChannels(model, tensor, values);
  if (tensor.quantization.perChannel()) values = OrderedTensor::rowMajor(values.inRowMajor());
  const Tensor stored = tensor.quantization.empty()
                            ? convert(values.data, tensor.dtype)
                            : quantize(values.data, tensor.quantization, tensor.dtype);
  return {device.upload(stored), values.order};
}

// Only for one elementwise primitive on tensors of its shape and single numbers. These are most of a model's
// tensors, and as costly to look at as to compute.
std::string recipeOf(const Program& program, Slot slot, const std::vector<int32_t>& tensorOfSlot,
                     const std::vector<size_t>& parents) {
  const Instruction& instruction = program.producer(slot);
  const auto* unary = std::get_if<prim::Unary>(&instruction.primitive);
  const auto* binary = std::get_if<prim::Binary>(&instruction.primitive);
  if (unary == nullptr && binary == nullptr) return "";
  std::string recipe =
      fmt::format("{} {}", unary != nullptr ? static_cast<int>(unary->kind) : static_cast<int>(binary->kind),
                  program.type(slot).toString());
  for (const Slot operand : instruction.operands) {
    const auto* constant = std::get_if<prim::Constant>(&program.producer(operand).primitive);
    const auto parent = std::ranges::find(parents, static_cast<size_t>(tensorOfSlot[operand]));
    if (constant != nullptr && constant->data.size() == 1) {
      recipe.append(" = ").append(asText(constant->data.load().bytes()));
    } else if (parent != parents.end() && program.type(operand) == program.type(slot)) {
      recipe += fmt::format(" # {}", parent - parents.begin());
    } else {
      return "";
    }
  }
  return recipe;
}

// The steps of a recurrent op.
void lookInside(const LoopBody& body, SourceTensor& tensor) {
  for (Slot slot = body.operands; slot < std::ssize(body.program.slots); ++slot) {
    tensor.isProduct = tensor.isProduct || Family::Product == familyOf(body.program.producer(slot).primitive);
    tensor.inside = std::max(tensor.inside, precisionOf(body.program.type(slot).dtype));
  }
}

}  // namespace

EngineSource::EngineSource(const ModelPtr& model, RunOptions options, const std::vector<NamedTensor>& wanted,
                           const Task& task)
    : TensorSource(model), session(model, std::move(options)) {
  session.unroll(Unrolling::Graphs, task);
  const std::vector<Slot> outputSlots = lowerOutputs(wanted, task);
  for (const auto& [ref, tensor] : session.options().feeds) inputs.push_back(ref);
  for (const RunNote& note : session.notes()) {
    if (note.kind == RunNote::Kind::GeneratedInput || note.kind == RunNote::Kind::SampleInput)
      inputs.push_back(note.tensor);
  }
  listTensors(wanted, outputSlots);
}

std::vector<Slot> EngineSource::lowerOutputs(const std::vector<NamedTensor>& wanted, const Task& task) {
  std::vector<Slot> slots;
  for (const NamedTensor& output : wanted) {
    Slot& slot = slots.emplace_back(-1);
    try {
      slot = session.lower(output.ref, task);
      if (slot < 0) malformed("it is in a branch that was not taken");
      if (const DType dtype = session.program().type(slot).dtype; !isReal(dtype) && dtype != DType::String)
        unsupported("it does not hold real numbers");
    } catch (const Error& error) {
      if (error.isOfTheMachine()) throw;
      slot = -1;
      missingOutputs.push_back(fmt::format("output {}: {}", inQuotes(output.name), error.what()));
    }
  }
  return slots;
}

void EngineSource::listTensors(const std::vector<NamedTensor>& wanted, const std::vector<Slot>& outputSlots) {
  std::map<Slot, TensorRef> roots;
  for (const TensorRef& input : inputs) roots.emplace(session.lower(input), input);
  const Program& program = session.program();
  std::vector<Slot> ends = outputSlots;
  ends.insert(ends.end(), session.decidingSlots().begin(), session.decidingSlots().end());
  const std::vector<bool> needed = ancestorsOf(program, ends);
  varies_.resize(needed.size());
  for (Slot slot = 0; slot < std::ssize(needed); ++slot) {
    const std::vector<Slot>& operands = program.producer(slot).operands;
    // With no inputs at all there is no telling weights from data, so everything takes part.
    varies_[slot] = needed[slot] && (roots.contains(slot) || (roots.empty() && !operands.empty()) ||
                                     std::any_of(operands.begin(), operands.end(),
                                                 [&](Slot operand) -> bool { return varies_[operand]; }));
  }

  std::map<Slot, std::pair<TensorRef, std::optional<NodeRef>>> listed;
  for (const auto& [slot, ref] : roots) {
    if (slot >= 0 && varies_[slot] && isReal(program.type(slot).dtype)) listed[slot] = {ref, std::nullopt};
  }
  for (const NodeResult& result : distinctResults(session)) {
    if (varies_[result.slot]) listed.try_emplace(result.slot, result.tensor, session.step(result.step).node);
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (outputSlots[i] >= 0)
      listed.try_emplace(outputSlots[i], wanted[i].ref, makerOfStrings(session, outputSlots[i]));
  }
  std::vector<int32_t> tensorOfSlot(needed.size(), -1);
  std::map<TensorRef, size_t> latest;
  for (const auto& [slot, place] : listed) {
    const TensorType& type = program.type(slot);
    SourceTensor tensor = describe(place.first, type.dtype == DType::String ? DType::Int64 : type.dtype,
                                   toInts(*type.shape), place.second);
    tensor.aliases = {tensor.ref};
    tensor.handle = slot;
    tensor.isInput = roots.contains(slot);
    if (const auto [before, isFirst] = latest.try_emplace(tensor.ref, tensors.size()); !isFirst) {
      tensor.iteration = tensors[before->second].iteration + 1;
      tensors[std::exchange(before->second, tensors.size())].isLastIteration = false;
    }
    tensorOfSlot[slot] = static_cast<int32_t>(tensors.size());
    tensors.push_back(std::move(tensor));
  }
  // What a loop passes on in every iteration is an alias only where it does so last.
  for (const NodeResult& result : lastResults(session)) {
    if (tensorOfSlot[result.slot] >= 0 && !latest.contains(result.tensor))
      tensors[tensorOfSlot[result.slot]].aliases.push_back(result.tensor);
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (outputSlots[i] >= 0)
      outputs.push_back({wanted[i].name, static_cast<size_t>(tensorOfSlot[outputSlots[i]]), wanted[i].ref});
  }
  linkTensors(tensorOfSlot);
}

void EngineSource::linkTensors(const std::vector<int32_t>& tensorOfSlot) {
  const Program& program = session.program();
  std::vector<Precision> ofConstant(varies_.size(), Precision::Full);
  for (const NodeResult& result : distinctResults(session)) {
    if (varies_[result.slot]) continue;
    const SourceTensor tensor =
        describe(result.tensor, program.type(result.slot).dtype, {}, session.step(result.step).node);
    ofConstant[result.slot] = std::max({tensor.weights, tensor.inside, tensor.stored});
  }
  for (Slot slot = 0; slot < std::ssize(varies_); ++slot) {
    if (varies_[slot]) continue;
    ofConstant[slot] = std::max(ofConstant[slot], precisionOf(program.type(slot).dtype));
    for (const Slot operand : program.producer(slot).operands)
      ofConstant[slot] = std::max(ofConstant[slot], ofConstant[operand]);
  }
  const auto stopsAt = [&](Slot slot) { return !varies_[slot] || tensorOfSlot[slot] >= 0; };
  for (SourceTensor& tensor : tensors) {
    const auto own = static_cast<Slot>(tensor.handle);
    if (!varies_[own]) tensor.weights = ofConstant[own];
    std::vector<Slot> passed;
    for (const Slot slot : nearestAncestors(program, own, stopsAt, &passed)) {
      if (varies_[slot]) tensor.parents.push_back(tensorOfSlot[slot]);
      tensor.weights = std::max(tensor.weights, ofConstant[slot]);
    }
    tensor.recipe = recipeOf(program, own, tensorOfSlot, tensor.parents);
    for (const Slot slot : passed) {
      tensor.isProduct = tensor.isProduct || Family::Product == familyOf(program.producer(slot).primitive);
      if (slot != own) tensor.inside = std::max(tensor.inside, precisionOf(program.type(slot).dtype));
      if (const auto* loop = std::get_if<prim::Loop>(&program.producer(slot).primitive))
        lookInside(*loop->body, tensor);
    }
  }
}

TensorReader EngineSource::read(const std::vector<size_t>& indices, const Task& task) {
  return [replay = std::make_shared<Replay>(*this, indices, 1, task)](size_t index) {
    OrderedTensor values = replay->value(index, 0);
    replay->release(index);
    return values;
  };
}

Tensor EngineSource::constant(const TensorRef& tensor, const Task& task) {
  Slot slot = -1;
  try {
    slot = session.lower(tensor, task);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Unsupported) throw;  // It is no tensor, but a closure or the like.
  }
  if (slot < 0 || slot >= std::ssize(varies_) || varies_[slot] || !isReal(session.program().type(slot).dtype))
    return {};
  return realValues(session.executor().evaluate({&slot, 1}, task)[0], valueAt(*model, tensor).quantization);
}

OrderedTensor EngineSource::recompute(size_t index, const std::map<size_t, OrderedTensor>& given,
                                      const Task& task) {
  Device& device = *session.executor().device();
  std::map<Slot, StoredResult> stored;
  for (const auto& [other, values] : given)
    stored[slotOf(other)] = toStored(*model, tensors[other], values, device);
  const KnownResults known = [&](Slot slot) { return stored.contains(slot) ? &stored.at(slot) : nullptr; };
  return withContext(model->path, [&] {
    return toReal(*model, tensors[index], session.executor().evaluateFrom(slotOf(index), known, task),
                  device);
  });
}

EngineSource::Replay::Replay(EngineSource& source, const std::vector<size_t>& indices, int runs,
                             const Task& task)
    : source_(source) {
  std::vector<Slot> slots;
  slots.reserve(indices.size());
  for (const size_t index : indices) slots.push_back(source.slotOf(index));
  walk_ = std::make_unique<SlotWalk>(source.session.program(), source.session.executor(), slots, runs, task);
}

EngineSource::Replay::~Replay() = default;

OrderedTensor EngineSource::Replay::value(size_t index, int run) {
  return withContext(source_.model->path, [&] {
    return toReal(*source_.model, source_.tensors[index], walk_->value(source_.slotOf(index), run),
                  *source_.session.executor().device());
  });
}

bool EngineSource::Replay::isSame(size_t index, int run, int other) {
  const Slot slot = source_.slotOf(index);
  return walk_->value(slot, run).buffer.data() == walk_->value(slot, other).buffer.data();
}

void EngineSource::Replay::replace(size_t index, int run, const OrderedTensor& values) {
  walk_->replace(
      source_.slotOf(index), run,
      toStored(*source_.model, source_.tensors[index], values, *source_.session.executor().device()));
}

void EngineSource::Replay::skip(size_t index, int firstRun) { walk_->skip(source_.slotOf(index), firstRun); }

void EngineSource::Replay::share(size_t index, int run, int from) {
  const Slot slot = source_.slotOf(index);
  walk_->replace(slot, run, walk_->value(slot, from));
}

void EngineSource::Replay::release(size_t index) { walk_->release(source_.slotOf(index)); }

const std::vector<std::string>& EngineSource::Replay::failures() const { return walk_->laneFailures; }

}  // namespace opscope
