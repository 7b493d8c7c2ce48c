#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/task.h"
#include "engine/chain.h"
#include "engine/tensor_cache.h"
#include "engine/weight_encoding.h"
#include "tensor/statistics.h"

namespace opscope {

// What a device runs in one go: a primitive, a chain, or a MatMul or Conv whose result feeds a chain.
struct KernelGroup {
  struct Input {
    DType dtype;
    Ints shape;
  };

  // First the head's operands, then what else the chain reads.
  std::vector<Input> inputs;

  // Never elementwise, a source of data, or a Reshape, Transpose, Broadcast or Slice: the planner turns those
  // four into the layouts of a chain's reads.
  std::optional<Primitive> head;
  size_t headOperands = 0;
  DType headType = DType::Unknown;
  // Of a product whose operands from the second on are what its weights are decoded from.
  std::shared_ptr<const WeightEncoding> encoding;
  // The second input is what Device::pack made of those operands, and the others of them have no elements.
  bool isPacked = false;

  // Without reads, the head gives the result. With one read and no steps, the chain copies that read, whose
  // elements may be of any type. A read whose source is inputs.size() walks the head's result, densely.
  Chain chain;

  DType dtype = DType::Unknown;
  Ints shape;  // Of the result, and of the head's result. Never empty of elements; inputs may be.
};

// Where programs run. The executor plans, fuses, caches and frees; a device only holds memory and computes
// groups. A device must:
//  - give what cpu::compute gives for each primitive, to rounding, and round each step of a chain to its own
//    type. NaN and Inf pass through. The arithmetic to share is in engine/math.
//  - throw Error for an index out of range or an integer division by zero, from the kernel itself, so that
//    the message can name the node; and for its own failures from any call, after which it stays usable.
//  - accept calls from any thread, several at once.
// Its buffers are Tensors whose storage points into its own memory, dense and row-major. Only the device
// reads their elements; the executor may reshape one. Dropping the last copy frees a buffer, maybe while
// kernels that use it are still queued.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  virtual int64_t availableBytes() const = 0;

  virtual Tensor allocate(DType dtype, const Ints& shape) = 0;
  // Both may share the elements where the host and the device have one memory. `download` waits for the
  // queued kernels.
  virtual Tensor upload(const Tensor& host) = 0;
  virtual Tensor download(const Tensor& buffer) = 0;
  // As the functions of tensor/statistics.h and tensor/search.h, which by default get a downloaded copy.
  virtual Statistics statistics(const Tensor& buffer);
  virtual Ints histogram(const Tensor& buffer, double lowest, double highest, int bins);
  virtual Ints largest(const Tensor& buffer, size_t count, const Task& task);
  virtual std::optional<int64_t> nonFinite(const Tensor& buffer, int64_t start, const Task& task);

  // A group that the device does not support runs on the CPU, and the plan shows it. Every device supports
  // the group that copies a dense read.
  virtual bool supports(const KernelGroup& group) const = 0;
  // Computes the group, or queues it behind those that came before. `result` overlaps no input.
  virtual void run(const KernelGroup& group, std::vector<Tensor> inputs, Tensor result) = 0;
  // The same for a group that may run many times: what follows from the group alone is done once. A kernel
  // leaves its inputs as they were, and one thread calls it at a time.
  using Kernel = std::function<void(std::vector<Tensor>& inputs, Tensor& result)>;
  virtual Kernel prepare(KernelGroup group);
  // Gives what runs the group on these same buffers, as a loop does again and again. The elements of an input
  // that `isFixed` stay as they are.
  virtual std::function<void()> bind(KernelGroup group, std::vector<Tensor> inputs,
                                     const std::vector<bool>& isFixed, Tensor result);

  // Whether its products take a WeightEncoding. Otherwise narrow weights are expanded before them.
  virtual bool decodesWeights() const { return false; }
  // A product may read its weights faster in an order of its own. The form is equal for groups that pack the
  // same weights alike, and empty for one that gains nothing.
  virtual Ints packedForm(const KernelGroup& /*group*/) const { return {}; }
  virtual Tensor pack(const KernelGroup& /*group*/, std::span<const Tensor> weights) { return weights[0]; }

  // Waits for the queued kernels.
  virtual void finish() = 0;
  // Calls `work`, which calls kernels and then `mark` after each. Gives the seconds that led up to each mark.
  virtual std::vector<double> time(const std::function<void(const std::function<void()>& mark)>& work) = 0;

  TensorCache cache;
};

// The process's one device of the kind that --device names. Throws, saying what is missing, if it is not
// available.
std::shared_ptr<Device> openDevice(const std::string& name);
// For the end of `main`: after it, the GPU's driver may have gone before its buffers are freed.
void closeDevices();

}  // namespace opscope
