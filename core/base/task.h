#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <string_view>

namespace opscope {

// Not an Error, so that code which recovers from bad input lets it through.
struct Cancelled : std::exception {
  const char* what() const noexcept override { return "cancelled"; }
};

// Lets slow work report progress to, and be cancelled from, another thread.
class Task {
 public:
  // `fraction` is in [0, 1], or negative when the length is not known. Called on the worker's thread.
  using Listener = std::function<void(std::string_view stage, double fraction)>;

  Task() = default;
  explicit Task(Listener listener) : listener_(std::move(listener)) {}

  // For callers that neither watch nor cancel.
  static const Task& none() {
    static const Task task;
    return task;
  }

  void cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_; }

  void throwIfCancelled() const {
    if (cancelled_) throw Cancelled();
  }

  void report(std::string_view stage, double fraction = -1) const {
    throwIfCancelled();
    if (listener_) listener_(stage, fraction);
  }

 private:
  Listener listener_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace opscope
