#pragma once

#include <algorithm>
#include <cstdint>

namespace opscope {

// Sets how many threads the calling thread's parallel work uses, for as long as it lives.
class ThreadCount {
 public:
  explicit ThreadCount(int threads);  // 0 leaves it as it is: one for each core.
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount();

  static int current();

 private:
  int previous_;
};

void runInParts(int64_t count, int64_t cost, const void* work,
                void (*call)(const void* work, int64_t begin, int64_t end));

// Calls work(begin, end) on parts of [0, count), on several threads if there is enough to do. `cost` is
// about how many elements one item touches. If parts throw, the earliest part's exception comes out. Long
// work is cut into more parts than there are threads, and a CancelScope can stop it between them.
template <class Work>
void parallelFor(int64_t count, int64_t cost, const Work& work) {
  runInParts(count, std::max<int64_t>(cost, 1), &work, [](const void* erased, int64_t begin, int64_t end) {
    (*static_cast<const Work*>(erased))(begin, end);
  });
}

}  // namespace opscope
