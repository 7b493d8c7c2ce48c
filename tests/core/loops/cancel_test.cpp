#include <thread>

#include "base/cancel_scope.h"
#include "base/parallel.h"
#include "core/execution/workbench.h"
#include "engine/loop_tracer.h"

namespace opscope::test {
namespace {

// Each of these would take minutes, and is a single kernel.
void expectStopped(Workbench& bench, Value result) {
  Task task;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    task.cancel();
  });
  const Slot slot = result.slot();
  EXPECT_THROW(bench.executor.evaluate({&slot, 1}, task), Cancelled);
}

TEST(Cancelling, StopsWorkOnEveryThreadBetweenItsParts) {
  Task task;
  const CancelScope scope(task);
  const ThreadCount threads(2);
  std::atomic<int64_t> done = 0;
  const auto work = [&](int64_t begin, int64_t end) {
    done += end - begin;
    task.cancel();
  };
  EXPECT_THROW(parallelFor(1000, 1 << 22, work), Cancelled);
  EXPECT_LE(done, 8);
}

TEST(Cancelling, StopsALoop) {
  Workbench bench;
  LoopTracer loop(bench.b);
  const Value state = loop.carry(bench.input(Tensor::zeros(DType::Float32, {4096})));
  const Value next = bench.b.unary(UnaryKind::Cos, state);
  loop.setNext(state, next);
  expectStopped(bench, loop.finish(50'000'000, {.last = {next}}).last[0]);
}

TEST(Cancelling, StopsAConvolution) {
  Workbench bench;
  const Value x = bench.input(Tensor::zeros(DType::Float32, {1, 1000, 1000, 16}));
  expectStopped(bench, bench.b.conv(x, bench.input(Tensor::zeros(DType::Float32, {200, 200, 16, 16})), {}));
}

}  // namespace
}  // namespace opscope::test
