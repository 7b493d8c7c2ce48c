#pragma once

#include <utility>

#include "base/task.h"

namespace opscope {

// For as long as it lives, the task can stop kernels on this thread, which are too deep down to be handed
// one. parallelFor asks for them, and passes the task on to its other threads.
class CancelScope {
 public:
  explicit CancelScope(const Task& task) : previous_(std::exchange(current_, &task)) {}
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
  ~CancelScope() { current_ = previous_; }

  static const Task& task() { return current_ != nullptr ? *current_ : Task::none(); }

 private:
  static inline thread_local const Task* current_ = nullptr;
  const Task* previous_;
};

}  // namespace opscope
