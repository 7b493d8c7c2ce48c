#include "engine/plan/loop_runner.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "base/cancel_scope.h"
#include "engine/cpu/cpu_device.h"
#include "engine/plan/schedule_runner.h"

namespace opscope::plan {
namespace {

bool isLoop(const Operation& node) {
  return node.kind == Operation::Kind::Other && holds<prim::Loop>(node.primitive);
}

// Whether a launch of the body is a kernel on the loop's device. A loop inside it chooses its own.
bool isBodyKernel(const Schedule& schedule, const Launch& launch) {
  const Operation& node = schedule.node(launch.result());
  return node.kind != Operation::Kind::Cached && node.kind != Operation::Kind::Load && !isLoop(node) &&
         node.size() > 0;
}

Tensor rowIn(const Tensor& buffer, int64_t row, int64_t count) {
  auto* first = static_cast<std::byte*>(buffer.storage().get()) + row * count * elementSize(buffer.dtype());
  return {buffer.dtype(), {count}, std::shared_ptr<void>(buffer.storage(), first)};
}

}  // namespace

LoopRunner::LoopRunner(const Program& program, const Schedule& schedule, const Launch& launch, Device& device)
    : outer_(schedule),
      operation_(launch.result()),
      loop_(std::get<prim::Loop>(schedule.node(operation_).primitive)),
      body_(*loop_.body),
      givenDevice_(device),
      device_(&device) {
  findResults(program);
  scans_ = wants(LoopResultKind::AllFinite);
  planBody();
  const auto isLacking = [&](const Launch& step) {
    return isBodyKernel(schedule_, step) && !device.supports(schedule_.group(step));
  };
  if (&device != cpu::device().get() && std::ranges::any_of(schedule_.steps, isLacking))
    device_ = cpu::device().get();
  isOnHost_ = device_ == cpu::device().get();
}

// The dataflow follows the program's order, so the results of one instruction are neighbours.
void LoopRunner::findResults(const Program& program) {
  const Instruction& instruction = program.producer(outer_.node(operation_).slot);
  const auto belongs = [&](OperationId id) {
    return id >= 0 && id < std::ssize(outer_.flow.nodes) && isLoop(outer_.node(id)) &&
           &program.producer(outer_.node(id).slot) == &instruction;
  };
  OperationId id = operation_;
  while (belongs(id - 1)) --id;
  for (; belongs(id); ++id) {
    const LoopBody::Result& result = body_.results[outer_.node(id).slot - instruction.results[0]];
    results_.push_back({id, result.kind, result.slot});
  }
}

bool LoopRunner::wants(LoopResultKind kind) const {
  return std::ranges::count(results_, kind, &Result::kind) > 0;
}

void LoopRunner::planBody() {
  for (const LoopBody::Result& result : body_.results) {
    if (result.slot >= 0 && (scans_ || std::ranges::count(results_, result.slot, &Result::slot) > 0))
      roots_.push_back(result.slot);
  }
  std::vector<bool> seen(body_.program.slots.size());
  for (std::vector<Slot> pending = roots_; !pending.empty();) {
    const Slot slot = pending.back();
    pending.pop_back();
    if (seen[slot]) continue;
    seen[slot] = true;
    const std::vector<Slot>& operands = body_.program.producer(slot).operands;
    pending.insert(pending.end(), operands.begin(), operands.end());
    if (slot < body_.states()) pending.push_back(roots_.emplace_back(body_.next[slot]));
  }
  const StoredResult given;
  const History history{[&](Slot slot) { return slot < body_.operands ? &given : nullptr; }};
  const Fusion fusion = scans_ ? Fusion::None : Fusion::All;
  schedule_ = makeSchedule(buildDataflow(body_.program, roots_, fusion, &history), fusion);
}

Tensor LoopRunner::bufferOf(Slot slot) const {
  const View& view = schedule_.flow.results[std::ranges::find(roots_, slot) - roots_.begin()];
  return buffers_[view.node].reshaped(view.layout.sizes);
}

// Rows are `count` elements long.
void LoopRunner::copy(const Tensor& from, int64_t fromRow, const Tensor& to, int64_t toRow,
                      int64_t count) const {
  if (count == 0) return;
  const DType dtype = to.dtype();
  if (isOnHost_) {
    const size_t bytes = count * elementSize(dtype);
    std::memcpy(static_cast<std::byte*>(to.storage().get()) + toRow * bytes,
                static_cast<const std::byte*>(from.data()) + fromRow * bytes, bytes);
    return;
  }
  const KernelGroup group{.inputs = {{dtype, {count}}},
                          .chain = {.reads = {{0, dtype, StridedLayout::dense({count})}}},
                          .dtype = dtype,
                          .shape = {count}};
  device_->run(group, {rowIn(from, fromRow, count)}, rowIn(to, toRow, count));
}

// A buffer that has had its last reader serves the next result of its size.
void LoopRunner::prepareKernels(const std::vector<Tensor>& operands, const PackedOperands& packed) {
  buffers_.assign(schedule_.flow.nodes.size(), {});
  std::multimap<size_t, std::shared_ptr<void>> spare;
  std::set<int32_t> innerLoops;
  std::vector<bool> isReusable(buffers_.size());
  for (const Launch& launch : schedule_.steps) {
    const OperationId id = launch.result();
    const Operation& node = schedule_.node(id);
    if (node.kind == Operation::Kind::Cached && node.slot >= body_.firstInvariant()) {
      buffers_[id] = operands[node.slot];
    } else if (isLoop(node)) {
      buffers_[id] = device_->allocate(node.dtype, node.shape);
      if (innerLoops.insert(body_.program.slots[node.slot].instruction).second)
        kernels_.push_back({[this, &launch] { runInnerLoop(launch); }, id});
    } else if (!isBodyKernel(schedule_, launch)) {
      buffers_[id] = device_->allocate(node.dtype, node.shape);  // A state, a row, or no elements.
    } else {
      const auto found = spare.find(checkedByteSize(node.dtype, node.shape));
      buffers_[id] = found == spare.end() ? device_->allocate(node.dtype, node.shape)
                                          : Tensor(node.dtype, node.shape, spare.extract(found).mapped());
      isReusable[id] = true;
      kernels_.push_back({prepareKernel(launch, packed), id});
    }
    for (const OperationId expired : launch.expired) {
      if (isReusable[expired]) spare.emplace(buffers_[expired].byteSize(), buffers_[expired].storage());
    }
  }
}

std::function<void()> LoopRunner::prepareKernel(const Launch& launch, const PackedOperands& packed) {
  KernelGroup group = schedule_.group(launch);
  std::vector<Tensor> inputs;
  std::vector<bool> isFixed;
  for (size_t i = 0; i < launch.inputs.size(); ++i) {
    const Operation& input = schedule_.node(launch.inputs[i]);
    inputs.push_back(buffers_[launch.inputs[i]].reshaped(group.inputs[i].shape));
    isFixed.push_back(input.kind == Operation::Kind::Cached && input.slot >= body_.firstInvariant());
  }
  if (group.head && familyOf(*group.head) == Family::Product && isFixed[1]) {
    if (const Ints form = device_->packedForm(group); !form.empty()) {
      const auto pack = [&] { return device_->pack(group, {&inputs[1], 1}); };
      inputs[1] = packed ? packed(schedule_.node(launch.inputs[1]).slot, form, pack) : pack();
      group.isPacked = true;
    }
  }
  const Tensor result = buffers_[launch.result()].reshaped(group.shape);
  return device_->bind(std::move(group), std::move(inputs), isFixed, result);
}

void LoopRunner::runInnerLoop(const Launch& launch) {
  std::vector<Tensor> operands;
  operands.reserve(launch.inputs.size());
  for (const OperationId id : launch.inputs) operands.push_back(buffers_[id]);
  for (const auto& [id, value] : LoopRunner(body_.program, schedule_, launch, *device_).run(operands, {})) {
    if (buffers_[id].valid()) copy(value, 0, buffers_[id], 0, value.size());
  }
}

void LoopRunner::scan(const Tensor& buffer) {
  if (allFinite_ && isFloat(buffer.dtype())) allFinite_ = !device_->nonFinite(buffer, 0, CancelScope::task());
}

void LoopRunner::runKernels() {
  for (const Kernel& kernel : kernels_) {
    try {
      kernel.run();
    } catch (const Error& error) {
      throw atOrigin(body_.program, schedule_.node(kernel.result).slot, error);
    }
    if (scans_) scan(buffers_[kernel.result]);
  }
}

std::vector<Tensor> LoopRunner::iterate(const std::vector<Tensor>& operands) {
  using Move = std::pair<Tensor, Tensor>;  // From, to.
  std::vector<Move> rows, stacks, saves, handOvers;
  std::vector<bool> isState(buffers_.size());
  for (OperationId id = 0; id < std::ssize(buffers_); ++id) {
    const Operation& node = schedule_.node(id);
    isState[id] = node.kind == Operation::Kind::Cached && node.slot < body_.states();
  }
  for (OperationId id = 0; id < std::ssize(buffers_); ++id) {
    const Operation& node = schedule_.node(id);
    if (node.kind != Operation::Kind::Cached || node.slot >= body_.firstInvariant() || !buffers_[id].valid())
      continue;
    if (!isState[id]) {
      rows.emplace_back(operands[node.slot], buffers_[id]);
      continue;
    }
    copy(operands[node.slot], 0, buffers_[id], 0, buffers_[id].size());
    Tensor next = bufferOf(body_.next[node.slot]);
    // A state that takes the value of another must read it before that is overwritten.
    const auto root = std::ranges::find(roots_, body_.next[node.slot]) - roots_.begin();
    if (isState[schedule_.flow.results[root].node])
      next = saves.emplace_back(next, device_->allocate(next.dtype(), next.shape())).second;
    handOvers.emplace_back(next, buffers_[id]);
  }
  handOvers.insert(handOvers.begin(), saves.begin(), saves.end());

  std::vector<Tensor> values;
  Tensor condition;
  for (const Result& result : results_) {
    const Operation& node = outer_.node(result.operation);
    values.push_back(device_->allocate(node.dtype, node.shape));
    if (result.kind == LoopResultKind::Stacked) stacks.emplace_back(bufferOf(result.slot), values.back());
    if (result.kind == LoopResultKind::Count) condition = bufferOf(result.slot);
  }

  const Task& task = CancelScope::task();
  int64_t done = 0;
  for (bool goesOn = true; goesOn;) {
    task.throwIfCancelled();
    const int64_t row = loop_.reverse ? loop_.count - 1 - done : done;
    for (const auto& [from, to] : rows) copy(from, row, to, 0, to.size());
    runKernels();
    for (const auto& [from, to] : stacks) copy(from, 0, to, row, from.size());
    goesOn = ++done < loop_.count &&
             (!condition.valid() || device_->download(condition).values<uint8_t>()[0] != 0);
    for (size_t i = 0; goesOn && i < handOvers.size(); ++i)
      copy(handOvers[i].first, 0, handOvers[i].second, 0, handOvers[i].second.size());
  }

  for (size_t i = 0; i < values.size(); ++i) {
    const LoopResultKind kind = results_[i].kind;
    if (kind == LoopResultKind::Last) copy(bufferOf(results_[i].slot), 0, values[i], 0, values[i].size());
    if (kind == LoopResultKind::Count)
      values[i] = device_->upload(Tensor::fromInts(DType::Int64, {}, {done}));
    if (kind == LoopResultKind::AllFinite)
      values[i] = device_->upload(Tensor::scalar(DType::Bool, allFinite_));
  }
  return values;
}

std::vector<std::pair<OperationId, Tensor>> LoopRunner::run(std::vector<Tensor> operands,
                                                            const PackedOperands& packed) {
  const bool fallsBack = device_ != &givenDevice_;
  for (Tensor& operand : operands) {
    if (fallsBack) operand = givenDevice_.download(operand);
    if (scans_) scan(operand);
  }
  prepareKernels(operands, fallsBack ? PackedOperands() : packed);
  std::vector<std::pair<OperationId, Tensor>> values;
  values.reserve(results_.size());
  for (const Tensor& value : iterate(operands))
    values.emplace_back(results_[values.size()].operation, fallsBack ? givenDevice_.upload(value) : value);
  return values;
}

void addLoopParts(const prim::Loop& loop, double times, std::vector<RunPlan::Part>& parts) {
  const Program& program = loop.body->program;
  times *= static_cast<double>(loop.count);
  for (const Instruction& instruction : program.instructions) {
    const Family family = familyOf(instruction.primitive);
    if (family == Family::Loop) {
      addLoopParts(std::get<prim::Loop>(instruction.primitive), times, parts);
    } else if (family != Family::Placeholder && family != Family::View) {
      parts.push_back({instruction.origin, times * countFlops(program, instruction)});
    }
  }
}

// The states, their next values and the rows, a packed copy of each weight, and a few of the largest value.
double loopWorkspaceBytes(const prim::Loop& loop) {
  const LoopBody& body = *loop.body;
  const auto bytesOf = [&](Slot slot) {
    const TensorType& type = body.program.type(slot);
    return static_cast<double>(type.elementCount().value()) * static_cast<double>(elementSize(type.dtype));
  };
  double bytes = 0, largest = 0;
  for (Slot slot = 0; slot < std::ssize(body.program.slots); ++slot) {
    const Instruction& instruction = body.program.producer(slot);
    if (slot < body.firstInvariant()) bytes += 2 * bytesOf(slot);
    if (familyOf(instruction.primitive) == Family::Product) bytes += bytesOf(instruction.operands[1]);
    if (slot >= body.operands) largest = std::max(largest, bytesOf(slot));
  }
  return bytes + 3 * largest;
}

}  // namespace opscope::plan
