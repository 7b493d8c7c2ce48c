#include <benchmark/benchmark.h>

#include "engine/cpu/compute.h"
#include "tensor/statistics.h"

namespace opscope {
namespace {

void statisticsAndHistogram(benchmark::State& state) {
  const TensorType type{DType::Float32, Dims{100'000'000}};
  const Tensor tensor = cpu::compute(prim::Random{Distribution::Uniform, 1, {}}, {}, {&type, 1})[0];
  while (state.KeepRunning()) {
    const Statistics statistics = computeStatistics(tensor);
    benchmark::DoNotOptimize(computeHistogram(tensor, statistics.min, statistics.max, 256));
  }
}

BENCHMARK(statisticsAndHistogram)->Unit(benchmark::kMillisecond)->UseRealTime();

}  // namespace
}  // namespace opscope
