#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/task.h"
#include "engine/execution_options.h"
#include "engine/program.h"

namespace opscope {

// Computes slots of a program on a device. The program may grow between calls.
class Executor {
 public:
  // Throws if the device is not available.
  Executor(const Program& program, const ExecutionOptions& options);
  ~Executor();

  // Runs only what the slots depend on and what is not cached. The tensors are in host memory.
  std::vector<Tensor> evaluate(std::span<const Slot> slots, const Task& task);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opscope
