#include "base/parallel.h"

#include <omp.h>

#include <cstdlib>
#include <exception>
#include <utility>
#include <vector>

#include "base/cancel_scope.h"
#include "base/system_limits.h"

namespace opscope {
namespace {

constexpr int64_t leastCostOfPart = 16384;
constexpr int64_t costBetweenChecks = 1 << 24;

}  // namespace

ThreadCount::ThreadCount(int threads) : previous_(current()) {
  if (threads > 0) omp_set_num_threads(threads);
}

ThreadCount::~ThreadCount() { omp_set_num_threads(previous_); }

int ThreadCount::current() {
  // OpenMP counts the cores that it may run on, but knows nothing of a container's share of their time.
  thread_local bool isSet = std::getenv("OMP_NUM_THREADS") != nullptr;
  if (!std::exchange(isSet, true)) omp_set_num_threads(usableCores());
  return omp_get_max_threads();
}

void runInParts(int64_t count, int64_t cost, const void* work,
                void (*call)(const void* work, int64_t begin, int64_t end)) {
  if (count <= 0) return;
  if (count < leastCostOfPart && cost < leastCostOfPart && count * cost < leastCostOfPart)
    return call(work, 0, count);
  const Task& task = CancelScope::task();
  const auto runPart = [&](int64_t begin, int64_t end) {
    const int64_t stride = &task == &Task::none() ? count : std::max<int64_t>(costBetweenChecks / cost, 1);
    for (; begin < end; begin += stride) {
      task.throwIfCancelled();
      call(work, begin, begin + std::min(stride, end - begin));
    }
  };
  const int64_t mostParts = count / std::max<int64_t>(leastCostOfPart / cost, 1);
  const int64_t parts = std::min<int64_t>(mostParts, omp_in_parallel() != 0 ? 1 : ThreadCount::current());
  if (parts <= 1) return runPart(0, count);
  std::vector<std::exception_ptr> failures(parts);
  // The team keeps its size whatever the number of parts, since OpenMP ends threads that a team leaves out.
#pragma omp parallel for schedule(static, 1)
  for (int64_t part = 0; part < parts; ++part) {
    try {
      const CancelScope scope(task);
      runPart(count * part / parts, count * (part + 1) / parts);
    } catch (...) {
      failures[part] = std::current_exception();
    }
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace opscope
