#pragma once

#include <cstdint>

// Past one of these opscope refuses and names it. Each is well above what real models need.
namespace opscope::limits {

inline constexpr int64_t nodesPerModel = 5'000'000;
inline constexpr int64_t outputsPerNode = 100'000;
inline constexpr int tensorRank = 64;
inline constexpr int64_t tensorBytes = int64_t{64} << 30;
inline constexpr int64_t decompressedBytes = int64_t{16} << 30;
inline constexpr int nestingDepth = 100;  // Of calls, loops, and messages inside messages.
inline constexpr int64_t loopIterations = 100'000;
// With calls and loops unrolled.
inline constexpr int64_t stepsPerRun = 8'000'000;
inline constexpr int64_t primitivesPerRun = 8'000'000;
// In all iterations of the loops that are one primitive each. Further loops are unrolled.
inline constexpr int64_t primitivesInLoops = 200'000'000;

}  // namespace opscope::limits
