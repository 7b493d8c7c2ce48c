#include "engine/plan/schedule_runner.h"

#include <algorithm>

#include "engine/cpu/compute.h"
#include "engine/cpu/cpu_device.h"
#include "engine/plan/loop_runner.h"
#include "engine/plan/memory.h"

namespace opscope::plan {
namespace {

KernelGroup copyGroup(const Tensor& tensor) {
  return {.inputs = {{tensor.dtype(), tensor.shape()}},
          .chain = {.reads = {{0, tensor.dtype(), StridedLayout::dense({tensor.size()})}}},
          .dtype = tensor.dtype(),
          .shape = tensor.shape()};
}

std::string kernelName(const Operation& node) {
  if (node.kind == Operation::Kind::Copy) return "Copy";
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
  choosePackedForms();
}

// Packing repays itself when the weights are read again: by a later run, or by a loop's next iteration.
void ScheduleRunner::choosePackedForms() {
  std::unordered_map<OperationId, std::vector<size_t>> products;  // By their weights.
  for (size_t i = 0; i < schedule_.steps.size(); ++i) {
    const Launch& launch = schedule_.steps[i];
    const Operation& head = schedule_.node(launch.members[0]);
    if (head.kind == Operation::Kind::Other && familyOf(head.primitive) == Family::Product &&
        head.size() > 0 && !schedule_.isFixed(launch) && schedule_.node(launch.inputs[1]).constant)
      products[launch.inputs[1]].push_back(i);
  }
  for (const auto& [weights, launches] : products) {
    if (launches.size() == 1 && !(weights_.keep && schedule_.node(weights).isAsWritten)) continue;
    for (const size_t i : launches) {
      const KernelGroup group = schedule_.group(schedule_.steps[i]);
      if (Ints form = runsOnDevice(group) ? device_.packedForm(group) : Ints(); !form.empty())
        forms_[i] = std::move(form);
    }
  }
}

const Ints& ScheduleRunner::formOf(size_t launch, size_t input) const {
  static const Ints plain;
  const auto found = input == 1 ? forms_.find(launch) : forms_.end();
  return found != forms_.end() ? found->second : plain;
}

// Gives, by operation, whether it must be computed.
std::vector<bool> ScheduleRunner::takePrepared() {
  std::vector<bool> needed(buffers_.size());
  const auto take = [&](OperationId id, const Ints& form) {
    const Operation& operation = schedule_.node(id);
    Tensor& place = form.empty() ? buffers_[id] : packed_[id][form];
    const bool canBeKept =
        operation.isFixed() && operation.isAsWritten && operation.kind != Operation::Kind::Cached;
    if (form.empty()) isWorthKeeping_[id] = canBeKept;
    if (!place.valid() && (canBeKept || (!form.empty() && operation.isAsWritten)))
      place = weights_.find(operation, form);
    if (!place.valid()) needed[id] = true;
  };
  for (size_t i = schedule_.steps.size(); i-- > 0;) {
    const Launch& launch = schedule_.steps[i];
    const OperationId result = launch.result();
    const bool isFixed = schedule_.isFixed(launch);
    if (!isFixed) needed[result] = true;
    if (isFixed && schedule_.node(result).kept) take(result, {});
    if (buffers_[result].valid()) needed[result] = false;
    for (size_t k = 0; needed[result] && k < launch.inputs.size(); ++k)
      isFixed ? void(needed[launch.inputs[k]] = true) : take(launch.inputs[k], formOf(i, k));
  }
  return needed;
}

void ScheduleRunner::run(const std::function<void(size_t)>& after) {
  buffers_.assign(schedule_.flow.nodes.size(), {});
  isWorthKeeping_.assign(buffers_.size(), false);
  packed_.clear();
  const std::vector<bool> needed = takePrepared();
  for (size_t i = 0; i < schedule_.steps.size(); ++i) {
    const Launch& launch = schedule_.steps[i];
    const OperationId result = launch.result();
    if (needed[result]) {
      try {
        buffers_[result] = compute(i);
      } catch (const Error& error) {
        throw atOrigin(program_, schedule_.node(result).slot, error);
      }
      if (isWorthKeeping_[result] && weights_.keep)
        weights_.keep(schedule_.node(result), {}, buffers_[result]);
    }
    if (buffers_[result].valid()) after(i);
    for (const OperationId id : launch.expired) {
      buffers_[id] = {};
      packed_.erase(id);
    }
  }
}

Tensor ScheduleRunner::packedWeights(size_t index, const KernelGroup& group) {
  const OperationId id = schedule_.steps[index].inputs[1];
  const Ints& form = formOf(index, 1);
  Tensor& packed = packed_[id][form];
  if (packed.valid()) return packed;
  packed = device_.pack(group, buffers_[id].reshaped(group.inputs[1].shape));
  if (weights_.keep && schedule_.node(id).isAsWritten) weights_.keep(schedule_.node(id), form, packed);
  return packed;
}

Tensor ScheduleRunner::compute(size_t index) {
  const Launch& launch = schedule_.steps[index];
  Operation& node = schedule_.flow.nodes[launch.result()];
  if (node.kind == Operation::Kind::Cached) return std::move(node.cached);
  if (node.kind == Operation::Kind::Load) {
    const Tensor loaded = std::get<prim::Constant>(node.primitive).data.load();
    return staysOnHost(loaded) ? loaded : device_.upload(loaded);
  }
  if (holds<prim::Loop>(node.primitive)) return computeLoop(launch);
  Tensor result = device_.allocate(node.dtype, node.shape);
  if (result.size() == 0) return result;
  KernelGroup group = schedule_.group(launch);
  group.isPacked = !formOf(index, 1).empty();
  std::vector<Tensor> inputs;
  inputs.reserve(launch.inputs.size() + 1);
  for (size_t i = 0; i < launch.inputs.size(); ++i) {
    if (elementSize(group.inputs[i].dtype) == 0)
      unsupported("cannot compute with {} tensors", dtypeName(group.inputs[i].dtype));
    inputs.push_back(i == 1 && group.isPacked ? packedWeights(index, group)
                                              : buffers_[launch.inputs[i]].reshaped(group.inputs[i].shape));
  }
  runsOnDevice(group) ? device_.run(group, std::move(inputs), result.reshaped(group.shape))
                      : runOnHost(launch, group, inputs, result);
  return result;
}

Tensor ScheduleRunner::computeLoop(const Launch& launch) {
  if (buffers_[launch.result()].valid()) return buffers_[launch.result()];
  const auto packedOperand = [&](size_t operand, const Ints& form, const std::function<Tensor()>& pack) {
    const Operation& weights = schedule_.node(launch.inputs[operand]);
    if (!weights.constant || !weights.isAsWritten) return pack();
    Tensor packed = weights_.find(weights, form);
    if (packed.valid()) return packed;
    packed = pack();
    if (weights_.keep) weights_.keep(weights, form, packed);
    return packed;
  };
  LoopRunner(program_, schedule_, launch, device_).run(buffers_, packedOperand);
  return buffers_[launch.result()];
}

bool ScheduleRunner::runsOnDevice(const KernelGroup& group) const {
  return !(group.head && decidesSizes(*group.head)) && device_.supports(group);
}

void ScheduleRunner::runOnHost(const Launch& launch, const KernelGroup& group,
                               const std::vector<Tensor>& inputs, const Tensor& result) {
  std::vector<Tensor> operands;
  operands.reserve(inputs.size());
  for (const Tensor& input : inputs) operands.push_back(device_.download(input));
  Tensor computed;
  if (group.head && decidesSizes(*group.head)) {
    const Slot slot = schedule_.node(launch.result()).slot;
    computed = cpu::compute(*group.head, operands, {})[slot - program_.producer(slot).results[0]];
    if (computed.size() != result.size())
      unsupported("the size of the result differs from one run to the next");
  } else {
    computed = Tensor::uninitialized(group.dtype, group.shape);
    cpu::device()->run(group, std::move(operands), computed);
  }
  device_.run(copyGroup(result), {device_.upload(computed.reshaped(result.shape()))}, result);
}

std::vector<Tensor> ScheduleRunner::resultBuffers() const {
  std::vector<Tensor> buffers;
  buffers.reserve(schedule_.flow.results.size());
  for (const View& view : schedule_.flow.results)
    buffers.push_back(buffers_[view.node].reshaped(view.layout.sizes));
  return buffers;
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
    described.device = result.size() == 0 || runsOnDevice(schedule_.group(step)) ? device_.name() : "cpu";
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
