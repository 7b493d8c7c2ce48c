#pragma once

#include "engine/cuda/kernels/chain.h"
#include "engine/cuda/kernels/float_chain.h"
#include "engine/cuda/kernels/integer_product.h"
#include "engine/cuda/kernels/lines.h"
#include "engine/cuda/kernels/movement.h"
#include "engine/cuda/kernels/normalizing.h"
#include "engine/cuda/kernels/search.h"
#include "engine/cuda/kernels/sources.h"
#include "engine/cuda/kernels/statistics.h"
#include "engine/cuda/kernels/windows.h"

namespace opscope::cuda {

template <class... Members>
struct KernelList {
  static constexpr size_t count = sizeof...(Members);
  static_assert(((std::is_trivially_copyable_v<Members> && sizeof(Members) <= 4096) && ...),
                "a launch copies at most 4 KB of arguments");

  template <class Kernel>
  static constexpr size_t positionOf() {
    static_assert((std::is_same_v<Kernel, Members> || ...), "the kernel is not in Kernels");
    constexpr std::array<bool, count> matches{std::is_same_v<Kernel, Members>...};
    size_t position = 0;
    while (!matches[position]) ++position;
    return position;
  }
};

// Every kernel that can be launched. The plugin and the host twin each compile just these.
// clang-format off
using Kernels = KernelList<
    RunFloatChain, RunChain<uint32_t>, RunChain<uint64_t>,
    CopyUnits, PadUnits, ResolveIndices, GatherSlices, FindLastUpdates, ApplyUpdates,
    TransposeTiles<uint8_t>, TransposeTiles<uint16_t>, TransposeTiles<uint32_t>, TransposeTiles<uint64_t>,
    ReduceLines<float>, ReduceLines<double>, ReduceLines<int32_t>, ReduceLines<int64_t>,
    ArgReduceLines<float>, ArgReduceLines<double>, ArgReduceLines<int32_t>, ArgReduceLines<int64_t>,
    AccumulateLines<float>, AccumulateLines<double>, AccumulateLines<int32_t>, AccumulateLines<int64_t>,
    SoftmaxLines<float>, SoftmaxLines<double>,
    NormalizeLines<float>, NormalizeLines<double>,
    ResampleLines<float>, ResampleLines<double>,
    PoolWindows<float>, PoolWindows<double>, PoolWindows<int32_t>, PoolWindows<int64_t>,
    MergePools<float>, MergePools<double>, MergePools<int32_t>, MergePools<int64_t>,
    ConvolveDepthwise<float>, ConvolveDepthwise<double>, ConvolveDepthwise<uint32_t>, ConvolveDepthwise<uint64_t>,
    UnfoldWindows, FoldWindows<float>, FoldWindows<double>, FoldWindows<uint32_t>, FoldWindows<uint64_t>,
    MultiplyIntegers<uint32_t>, MultiplyIntegers<uint64_t>,
    FillRange<float>, FillRange<double>, FillRange<uint32_t>, FillRange<uint64_t>,
    FillRandom<float>, FillRandom<double>, FillRandom<uint32_t>, FillRandom<uint64_t>,
    TallyElements<float>, TallyElements<double>, CountBins<float>, CountBins<double>,
    RankElements<float>, RankElements<double>, FindNonFinite<float>, FindNonFinite<double>>;
// clang-format on

}  // namespace opscope::cuda
