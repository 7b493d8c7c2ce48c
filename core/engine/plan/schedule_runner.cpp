#include "engine/plan/schedule_runner.h"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/cpu/compute.h"
#include "engine/cpu/cpu_device.h"
#include "engine/plan/gathered_rows.h"
#include "engine/plan/loop_runner.h"
#include "engine/plan/memory.h"
#include "tensor/block_codec.h"

namespace opscope::plan {
namespace {

KernelGroup copyGroup(const Tensor& tensor) {
  return {.inputs = {{tensor.dtype(), tensor.shape()}},
          .chain = {.reads = {{0, tensor.dtype(), StridedLayout::dense({tensor.size()})}}},
          .dtype = tensor.dtype(),
          .shape = tensor.shape()};
}

// `which` picks among the results of a primitive that decides their sizes.
void runOnHost(Device& device, const KernelGroup& group, size_t which, const std::vector<Tensor>& inputs,
               const Tensor& result) {
  std::vector<Tensor> operands;
  operands.reserve(inputs.size());
  for (const Tensor& input : inputs) operands.push_back(device.download(input));
  Tensor computed;
  if (group.head && decidesSizes(*group.head)) {
    computed = cpu::compute(*group.head, operands, {})[which];
    if (computed.size() != result.size())
      unsupported("the size of the result differs from one run to the next");
  } else {
    computed = Tensor::uninitialized(group.dtype, group.shape);
    cpu::device()->run(group, std::move(operands), computed);
  }
  device.run(copyGroup(result), {device.upload(computed.reshaped(result.shape()))}, result);
}

std::string kernelName(const Operation& node) {
  if (node.kind == Operation::Kind::Copy) return "Copy";
  if (const WeightEncoding* encoding = node.encoding.get()) {
    return fmt::format("{}({})", primitiveName(node.primitive),
                       encoding->blocks != nullptr ? encoding->blocks->name : dtypeName(encoding->codeType));
  }
  if (const auto* binary = std::get_if<prim::Binary>(&node.primitive)) {
    constexpr auto names =
        std::to_array({"Add", "Sub", "Mul", "Div", "FloorDiv", "Mod", "FloorMod", "Pow", "Min", "Max",
                       "Atan2", "And", "Or", "Xor", "ShiftLeft", "ShiftRight"});
    static_assert(names.size() == static_cast<size_t>(BinaryKind::ShiftRight) + 1);
    return names[static_cast<size_t>(binary->kind)];
  }
  return std::string(primitiveName(node.primitive));
}

}  // namespace

Error atOrigin(const Program& program, Slot slot, const Error& error) {
  if (holds<prim::Loop>(program.producer(slot).primitive) && !error.node.empty()) return error;
  const StepNumber origin = program.producer(slot).origin;
  return program.blame && origin >= 0 ? program.blame(origin, error) : error;
}

ScheduleRunner::ScheduleRunner(const Program& program, Device& device, Schedule schedule,
                               PreparedWeights weights)
    : program_(program), device_(device), schedule_(std::move(schedule)), weights_(std::move(weights)) {
  buffers_.resize(schedule_.flow.nodes.size());
  choosePackings();
}

// Packing repays itself when the weights are read again: by a later run, or by a loop's next iteration.
void ScheduleRunner::choosePackings() {
  packingOf_.assign(schedule_.steps.size(), -1);
  std::map<std::vector<OperationId>, std::vector<size_t>> products;  // By what their weights come from.
  for (size_t i = 0; i < schedule_.steps.size(); ++i) {
    const Launch& launch = schedule_.steps[i];
    const Operation& head = schedule_.node(launch.members[0]);
    if (head.kind != Operation::Kind::Other || familyOf(head.primitive) != Family::Product ||
        head.size() == 0 || schedule_.isFixed(launch))
      continue;
    const std::vector sources(launch.inputs.begin() + 1, launch.inputs.begin() + std::ssize(head.operands));
    if (std::ranges::all_of(sources, [&](OperationId id) { return schedule_.node(id).constant; }))
      products[sources].push_back(i);
  }
  for (const auto& [sources, launches] : products) {
    const bool isAsWritten =
        std::ranges::all_of(sources, [&](OperationId id) { return schedule_.node(id).isAsWritten; });
    const bool isKept = weights_.keep && isAsWritten;
    if (launches.size() == 1 && !isKept) continue;
    std::map<Ints, int32_t> byForm;
    for (const size_t i : launches) {
      const KernelGroup group = schedule_.group(schedule_.steps[i]);
      const Ints form = runsOnDevice(group) ? device_.packedForm(group) : Ints();
      if (form.empty()) continue;
      const auto [entry, isNew] = byForm.try_emplace(form, static_cast<int32_t>(packings_.size()));
      if (isNew) packings_.push_back({sources, form, i, {.isWorthKeeping = isAsWritten}});
      packingOf_[i] = entry->second;
      packings_[entry->second].lastLaunch = i;
    }
  }
}

Fingerprint ScheduleRunner::keyOf(const Packing& packing) const {
  Fingerprint key;
  for (const OperationId id : packing.sources) key.add(weights_.keyOf(schedule_.node(id)));
  return key.add(packing.form);
}

void ScheduleRunner::take(OperationId id) {
  Buffer& buffer = buffers_[id];
  const Operation& operation = schedule_.node(id);
  if (buffer.isReady || buffer.isWorthKeeping) return;
  buffer.isWorthKeeping = operation.isFixed() && operation.isAsWritten && !operation.isPart &&
                          operation.kind != Operation::Kind::Cached;
  if (buffer.isWorthKeeping) {
    buffer.storage = buffer.inCache.lock();
    if (!buffer.storage) buffer.inCache = buffer.storage = weights_.find(weights_.keyOf(operation)).storage();
    buffer.isReady = buffer.storage != nullptr;
  }
  buffer.isNeeded = true;
}

void ScheduleRunner::take(Packing& packing) {
  Buffer& buffer = packing.buffer;
  if (!buffer.storage && buffer.isWorthKeeping) {
    buffer.storage = buffer.inCache.lock();
    if (!buffer.storage) {
      packing.type = weights_.find(keyOf(packing));
      buffer.inCache = buffer.storage = packing.type.storage();
      packing.type.setStorage(nullptr);
    }
  }
  if (buffer.storage) return;
  for (const OperationId id : packing.sources) buffers_[id].isNeeded = true;
}

// Also marks what must be computed.
void ScheduleRunner::takePrepared() {
  for (Buffer& buffer : buffers_) {
    buffer.storage = nullptr;
    buffer.isReady = buffer.isNeeded = buffer.isWorthKeeping = false;
  }
  for (size_t i = schedule_.steps.size(); i-- > 0;) {
    const Launch& launch = schedule_.steps[i];
    Buffer& result = buffers_[launch.result()];
    const bool isFixed = schedule_.isFixed(launch);
    if (isFixed && schedule_.node(launch.result()).kept) take(launch.result());
    result.isNeeded = (result.isNeeded || !isFixed) && !result.isReady;
    if (!result.isNeeded) continue;
    const size_t packed = packingOf_[i] < 0 ? 0 : packings_[packingOf_[i]].sources.size();
    if (packed > 0) take(packings_[packingOf_[i]]);
    for (size_t k = 0; k < launch.inputs.size(); ++k) {
      if (k == 0 || k > packed)
        isFixed ? void(buffers_[launch.inputs[k]].isNeeded = true) : take(launch.inputs[k]);
    }
  }
}

void ScheduleRunner::run(const std::function<void(size_t)>& after) {
  if (std::exchange(hasRun_, true)) launches_.resize(schedule_.steps.size());
  takePrepared();
  for (size_t i = 0; i < schedule_.steps.size(); ++i) {
    const Launch& launch = schedule_.steps[i];
    const Operation& node = schedule_.node(launch.result());
    Buffer& result = buffers_[launch.result()];
    if (result.isNeeded) {
      try {
        result.storage = compute(i);
      } catch (const Error& error) {
        throw atOrigin(program_, node.slot, error);
      }
      result.isReady = true;
      if (result.isWorthKeeping && weights_.keep)
        weights_.keep(node, weights_.keyOf(node), buffer(launch.result()));
    }
    if (result.isReady) after(i);
    for (const OperationId id : launch.expired) buffers_[id].storage = nullptr;
    if (packingOf_[i] >= 0 && packings_[packingOf_[i]].lastLaunch == i)
      packings_[packingOf_[i]].buffer.storage = nullptr;
  }
}

Tensor ScheduleRunner::buffer(OperationId id) const {
  return {schedule_.node(id).dtype, schedule_.node(id).shape, buffers_[id].storage};
}

void ScheduleRunner::pack(Packing& packing, const KernelGroup& group) {
  std::vector<Tensor> sources;
  sources.reserve(packing.sources.size());
  for (const OperationId id : packing.sources)
    sources.push_back(buffer(id).reshaped(group.inputs[sources.size() + 1].shape));
  packing.type = device_.pack(group, sources);
  packing.buffer.storage = packing.type.storage();
  if (weights_.keep && packing.buffer.isWorthKeeping)
    weights_.keep(schedule_.node(packing.sources[0]), keyOf(packing), packing.type);
  packing.type.setStorage(nullptr);
}

Tensor ScheduleRunner::load(const Launch& launch) {
  Operation& node = schedule_.flow.nodes[launch.result()];
  if (node.kind == Operation::Kind::Cached) return std::move(node.cached);
  const Tensor loaded = node.kind == Operation::Kind::Rows
                            ? readRows(node, device_.download(buffer(launch.inputs[0])))
                            : std::get<prim::Constant>(node.primitive).data.load();
  return staysOnHost(loaded) ? loaded : device_.upload(loaded);
}

ScheduleRunner::PreparedLaunch ScheduleRunner::prepare(size_t index) const {
  const Launch& launch = schedule_.steps[index];
  KernelGroup group = schedule_.group(launch);
  group.isPacked = packingOf_[index] >= 0;
  PreparedLaunch prepared{.result = {group.dtype, group.shape, nullptr}};
  prepared.inputs.reserve(group.inputs.size() + 1);
  for (const KernelGroup::Input& input : group.inputs) {
    if (elementSize(input.dtype) == 0) unsupported("cannot compute with {} tensors", dtypeName(input.dtype));
    prepared.inputs.emplace_back(input.dtype, input.shape, nullptr);
  }
  if (group.isPacked) prepared.inputs[1] = packings_[packingOf_[index]].type;
  if (runsOnDevice(group)) {
    prepared.kernel = device_.prepare(std::move(group));
    return prepared;
  }
  const Slot slot = schedule_.node(launch.result()).slot;
  prepared.kernel =
      [&device = device_, group = std::move(group), which = slot - program_.producer(slot).results[0]](
          std::vector<Tensor>& inputs, Tensor& result) { runOnHost(device, group, which, inputs, result); };
  return prepared;
}

std::shared_ptr<void> ScheduleRunner::compute(size_t index) {
  const Launch& launch = schedule_.steps[index];
  const Operation& node = schedule_.node(launch.result());
  if (node.isRead()) return load(launch).storage();
  if (holds<prim::Loop>(node.primitive)) return computeLoop(launch);
  const Tensor result = device_.allocate(node.dtype, node.shape);
  if (result.size() == 0) return result.storage();
  Packing* packing = packingOf_[index] < 0 ? nullptr : &packings_[packingOf_[index]];
  if (packing != nullptr && !packing->buffer.storage) pack(*packing, schedule_.group(launch));
  // It is put back only if all goes well, and then without the elements.
  PreparedLaunch prepared =
      !launches_.empty() && launches_[index].kernel ? std::exchange(launches_[index], {}) : prepare(index);
  for (size_t i = 0; i < launch.inputs.size(); ++i)
    prepared.inputs[i].setStorage(buffers_[launch.inputs[i]].storage);
  if (packing != nullptr) prepared.inputs[1].setStorage(packing->buffer.storage);
  prepared.result.setStorage(result.storage());
  prepared.kernel(prepared.inputs, prepared.result);
  if (!launches_.empty()) {
    for (Tensor& input : prepared.inputs) input.setStorage(nullptr);
    prepared.result.setStorage(nullptr);
    launches_[index] = std::move(prepared);
  }
  return result.storage();
}

std::shared_ptr<void> ScheduleRunner::computeLoop(const Launch& launch) {
  if (buffers_[launch.result()].isReady) return buffers_[launch.result()].storage;
  const auto packedOperand = [&](size_t operand, const Ints& form, const std::function<Tensor()>& pack) {
    const Operation& weights = schedule_.node(launch.inputs[operand]);
    if (!weights.constant || !weights.isAsWritten) return pack();
    const Fingerprint key = Fingerprint().add(weights_.keyOf(weights)).add(form);
    Tensor packed = weights_.find(key);
    if (packed.valid()) return packed;
    packed = pack();
    if (weights_.keep) weights_.keep(weights, key, packed);
    return packed;
  };
  std::vector<Tensor> operands;
  operands.reserve(launch.inputs.size());
  for (const OperationId id : launch.inputs) operands.push_back(buffer(id));
  for (const auto& [id, value] :
       LoopRunner(program_, schedule_, launch, device_).run(operands, packedOperand)) {
    if (!buffers_[id].isNeeded) continue;
    buffers_[id].storage = value.storage();
    buffers_[id].isReady = true;
  }
  return buffers_[launch.result()].storage;
}

bool ScheduleRunner::runsOnDevice(const KernelGroup& group) const {
  return !(group.head && decidesSizes(*group.head)) && device_.supports(group);
}

std::vector<Tensor> ScheduleRunner::takeResults() {
  std::vector<Tensor> results;
  results.reserve(schedule_.flow.results.size());
  for (const View& view : schedule_.flow.results)
    results.push_back(buffer(view.node).reshaped(view.layout.sizes));
  for (const View& view : schedule_.flow.results) buffers_[view.node].storage = nullptr;
  return results;
}

RunPlan ScheduleRunner::describe() const {
  const auto whole = [](double bytes) { return static_cast<int64_t>(std::min(bytes, 0x1p62)); };
  RunPlan plan{.peakBytes = whole(estimateMemory(schedule_).peakBytes)};
  for (const Launch& step : schedule_.steps) {
    if (schedule_.isFixed(step)) continue;
    RunPlan::Launch& described = plan.steps.emplace_back();
    for (const OperationId member : step.members) {
      const Operation& node = schedule_.node(member);
      const Instruction& instruction = program_.producer(node.slot);
      described.parts.push_back(
          {instruction.origin, node.kind == Operation::Kind::Copy ? 0 : countFlops(program_, instruction)});
      described.kernel += (described.kernel.empty() ? "" : "+") + kernelName(node);
    }
    const Operation& result = schedule_.node(step.result());
    const bool isOnDevice = result.size() == 0 || (!result.isRead() && runsOnDevice(schedule_.group(step)));
    described.device = isOnDevice ? device_.name() : "cpu";
    described.resultBytes = whole(result.bytes());
    if (const auto* loop = std::get_if<prim::Loop>(&result.primitive)) {
      const LoopRunner runner(program_, schedule_, step, device_);
      described.device = runner.device().name();
      described.parts[0].flops = 0;
      if (runner.isFirstResult()) addLoopParts(*loop, 1, described.parts);
    }
  }
  return plan;
}

}  // namespace opscope::plan
