#pragma once

#include "engine/loop_body.h"
#include "engine/plan/schedule.h"

namespace opscope::plan {

// Gives an operand in a device's packed form: from where it was kept, or by calling `pack`.
using PackedOperands =
    std::function<Tensor(size_t operand, const Ints& form, const std::function<Tensor()>& pack)>;

// One run of a prim::Loop. Each result is an operation of its own, and the first of them computes all that
// the schedule holds. The body is planned once, and its kernels work on the same buffers in every iteration.
class LoopRunner {
 public:
  LoopRunner(const Program& program, const Schedule& schedule, const Launch& launch, Device& device);

  // The one that it was given, or the CPU if that lacks one of the body's kernels.
  const Device& device() const { return *device_; }
  bool isFirstResult() const { return results_[0].operation == operation_; }

  // Gives the value of each of those operations.
  std::vector<std::pair<OperationId, Tensor>> run(std::vector<Tensor> operands, const PackedOperands& packed);

 private:
  struct Result {
    OperationId operation;
    LoopResultKind kind;
    Slot slot;  // In the body.
  };

  struct Kernel {
    std::function<void()> run;
    OperationId result;
  };

  void findResults(const Program& program);
  void planBody();
  bool wants(LoopResultKind kind) const;
  Tensor bufferOf(Slot slot) const;
  void copy(const Tensor& from, int64_t fromRow, const Tensor& to, int64_t toRow, int64_t count) const;
  void prepareKernels(const std::vector<Tensor>& operands, const PackedOperands& packed);
  std::function<void()> prepareKernel(const Launch& launch, const PackedOperands& packed);
  void runKernels();
  void runInnerLoop(const Launch& launch);
  void scan(const Tensor& buffer);
  std::vector<Tensor> iterate(const std::vector<Tensor>& operands);

  const Schedule& outer_;
  OperationId operation_;
  const prim::Loop& loop_;
  const LoopBody& body_;
  Device& givenDevice_;
  Device* device_;
  bool isOnHost_ = false;
  std::vector<Result> results_;
  std::vector<Slot> roots_;  // What the schedule computes.
  Schedule schedule_;
  std::vector<Tensor> buffers_;
  std::vector<Kernel> kernels_;
  bool scans_ = false;
  bool allFinite_ = true;
};

// The parts of the body, with the FLOPs of all iterations.
void addLoopParts(const prim::Loop& loop, double times, std::vector<RunPlan::Part>& parts);

// What a loop holds besides its operands and results, roughly.
double loopWorkspaceBytes(const prim::Loop& loop);

}  // namespace opscope::plan
