#include "engine/plan/schedule_runner.h"

#include <algorithm>

#include "base/text.h"
#include "engine/cpu/compute.h"
#include "engine/cpu/cpu_device.h"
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

ScheduleRunner::ScheduleRunner(const Program& program, Device& device, Schedule schedule)
    : program_(program),
      device_(device),
      schedule_(std::move(schedule)),
      buffers_(schedule_.flow.nodes.size()) {}

Error ScheduleRunner::atOrigin(const Program& program, Slot slot, const Error& error) {
  const Origin origin = program.producer(slot).origin;
  return program.blame && origin >= 0 ? program.blame(origin, error) : error;
}

double ScheduleRunner::requireMemory(double bytes) const {
  const auto available = static_cast<double>(device_.availableBytes());
  if (bytes <= available) return available - bytes;
  const Operation& largest = schedule_.node(estimateMemory(schedule_).largest);
  const std::string text = fmt::format(
      "the run needs {} of memory, but only {} is available; its largest tensor is this node's {} ({})",
      formatBytes(bytes), formatBytes(available), program_.type(largest.slot).toString(),
      formatBytes(largest.bytes()));
  throw atOrigin(program_, largest.slot, Error(ErrorKind::Limit, text));
}

void ScheduleRunner::compute(const Launch& step) {
  Operation& node = schedule_.flow.nodes[step.result()];
  buffers_[step.result()] = blaming(step.result(), [&] {
    if (node.kind == Operation::Kind::Cached) return std::move(node.cached);
    if (node.kind == Operation::Kind::Load) {
      const Tensor loaded = std::get<prim::Constant>(node.primitive).data.load();
      return staysOnHost(loaded) ? loaded : device_.upload(loaded);
    }
    Tensor result = device_.allocate(node.dtype, node.shape);
    makeKernel(step, result, false)();
    return result;
  });
}

Kernel ScheduleRunner::bind(const Launch& step, const Tensor& result) {
  buffers_[step.result()] = result;
  return blaming(step.result(), [&] { return makeKernel(step, result, true); });
}

void ScheduleRunner::releaseExpired(const Launch& step) {
  for (const OperationId id : step.expired) buffers_[id] = {};
}

bool ScheduleRunner::runsOnDevice(const KernelGroup& group) const {
  return !(group.head && decidesSizes(*group.head)) && device_.supports(group);
}

Kernel ScheduleRunner::makeKernel(const Launch& step, const Tensor& result, bool repeated) {
  if (result.size() == 0) return [] {};
  const KernelGroup group = schedule_.group(step, repeated);
  std::vector<Tensor> inputs;
  inputs.reserve(step.inputs.size());
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const Tensor& input = buffers_[step.inputs[i]];
    if (staysOnHost(input)) unsupported("cannot compute with {} tensors", dtypeName(input.dtype()));
    inputs.push_back(input.reshaped(group.inputs[i].shape));
  }
  if (!runsOnDevice(group)) return onHost(step, schedule_.group(step, false), std::move(inputs), result);
  return device_.bind(group, std::move(inputs), result.reshaped(group.shape));
}

Kernel ScheduleRunner::onHost(const Launch& step, const KernelGroup& group, std::vector<Tensor> inputs,
                              const Tensor& result) {
  const Slot slot = schedule_.node(step.result()).slot;
  const std::vector<Slot>& siblings = program_.producer(slot).results;
  const auto position = std::find(siblings.begin(), siblings.end(), slot) - siblings.begin();
  return [&device = device_, group, inputs = std::move(inputs), result, position] {
    std::vector<Tensor> operands;
    operands.reserve(inputs.size());
    for (const Tensor& input : inputs) operands.push_back(device.download(input));
    Tensor computed;
    if (group.head && decidesSizes(*group.head)) {
      computed = cpu::compute(*group.head, operands, {})[position];
      if (computed.size() != result.size())
        unsupported("the size of the result differs from one run to the next");
    } else {
      computed = Tensor::uninitialized(group.dtype, group.shape);
      cpu::makeDevice()->bind(group, std::move(operands), computed)();
    }
    device.bind(copyGroup(result), {device.upload(computed.reshaped(result.shape()))}, result)();
  };
}

std::vector<Tensor> ScheduleRunner::resultBuffers() const {
  std::vector<Tensor> buffers;
  buffers.reserve(schedule_.flow.results.size());
  for (const View& view : schedule_.flow.results)
    buffers.push_back(buffers_[view.node].reshaped(view.layout.sizes));
  return buffers;
}

std::vector<Tensor> ScheduleRunner::results() const {
  std::vector<Tensor> results = resultBuffers();
  for (Tensor& result : results) {
    if (!staysOnHost(result)) result = device_.download(result);
  }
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
    described.device =
        result.size() == 0 || runsOnDevice(schedule_.group(step, true)) ? device_.name() : "cpu";
    described.resultBytes = whole(result.bytes());
  }
  return plan;
}

}  // namespace opscope::plan
