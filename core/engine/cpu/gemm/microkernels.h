#pragma once

#include <span>

#include "tensor/dtype.h"

// The innermost loops of MatMul and Conv, which keep a tile of sums in vector registers. Sizes and offsets
// are in elements.
namespace opscope::cpu {

constexpr int64_t widestPanel = 64;

// Consecutive terms of a sum, found at this offset from where the sum's window starts.
struct Segment {
  int64_t offset;
  int64_t length;
};

// result[row, column] = the sum over terms t of x[starts[row] + place of t] * weights[t, column]
struct PanelProduct {
  const void* x;
  std::span<const int64_t> starts;
  std::span<const Segment> segments;
  const void* weights;  // Readable up to whole vectors.
  int64_t weightStride;
  void* result;
  int64_t resultStride;
  int64_t columns;                // At most Tiles::panelWidth.
  bool accumulates;               // Adds to what the result holds.
  const void* initial = nullptr;  // For each column, what its sums start from. Readable up to whole vectors.
  // What will be read next. It is fetched into the cache bit by bit, while the arithmetic goes on.
  const void* upcoming = nullptr;
  int64_t upcomingBytes = 0;
};

// result[row, c] = the sum over taps t of x[starts[row] + taps[t].offset + c] * weights[t, c]
struct DepthwiseProduct {
  const void* x;
  std::span<const int64_t> starts;
  std::span<const Segment> taps;
  const void* weights;
  void* result;
  int64_t channels;
};

struct Tiles {
  int64_t lanes;
  int64_t panelWidth;
  void (*multiply)(const PanelProduct& product);
  void (*multiplyDepthwise)(const DepthwiseProduct& product);  // May be null.
};

// For a compute type.
Tiles tilesFor(DType dtype);
// Each element of both operands is four terms: unsigned bytes of x, and signed ones of the weights. The sums
// are Int32.
Tiles byteTiles();

}  // namespace opscope::cpu
