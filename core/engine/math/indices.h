#pragma once

#include <cstdint>

#include "engine/math/host_device.h"
#include "engine/modes.h"

namespace opscope::math {

// Where element `flat` of a row-major walk over `sizes` lies, under `strides`.
OPSCOPE_HOST_DEVICE inline int64_t stridedOffset(int64_t flat, const int64_t* sizes, const int64_t* strides,
                                                 int rank) {
  int64_t offset = 0;
  for (int axis = rank - 1; axis > 0; --axis) {
    offset += flat % sizes[axis] * strides[axis];
    flat /= sizes[axis];
  }
  return rank > 0 ? offset + flat * strides[0] : 0;
}

// The position that an index names on an axis of `size`, or -1 if it is out of range.
OPSCOPE_HOST_DEVICE inline int64_t resolveIndex(int64_t index, int64_t size, bool wrap) {
  const int64_t position = wrap && index < 0 ? index + size : index;
  return position >= 0 && position < size ? position : -1;
}

// Which element stands at `position` of a padded axis, where 0 is the first real one; -1 for the fill.
OPSCOPE_HOST_DEVICE inline int64_t padSource(PadMode mode, int64_t position, int64_t size) {
  if (position >= 0 && position < size) return position;
  if (mode == PadMode::Constant || size == 0) return -1;
  if (mode == PadMode::Edge || size == 1) return position < 0 ? 0 : size - 1;
  const int64_t period = mode == PadMode::Wrap ? size : 2 * size - (mode == PadMode::Reflect ? 2 : 0);
  const int64_t phase = (position % period + period) % period;
  if (phase < size) return phase;
  return period - phase - (mode == PadMode::Symmetric ? 1 : 0);
}

struct TapRange {
  int64_t first;
  int64_t end;

  OPSCOPE_HOST_DEVICE int64_t count() const { return end > first ? end - first : 0; }
};

// One spatial axis of a convolution or a pool.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  OPSCOPE_HOST_DEVICE int64_t source(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - before;
  }

  // The taps of the window at `position` whose source is in [low, high).
  OPSCOPE_HOST_DEVICE TapRange tapsWithin(int64_t position, int64_t low, int64_t high) const {
    const int64_t start = source(position, 0);
    const bool fits = start + (taps - 1) * dilation < high;
    return {start >= low ? 0 : (low - start + dilation - 1) / dilation,
            fits ? taps : (high - start + dilation - 1) / dilation};
  }

  OPSCOPE_HOST_DEVICE TapRange realTaps(int64_t position) const { return tapsWithin(position, 0, input); }
  OPSCOPE_HOST_DEVICE TapRange paddedTaps(int64_t position) const {
    return tapsWithin(position, -before, input + after);
  }
};

// Any window as one over three spatial axes, with leading axes of size 1 where it has fewer.
struct WindowGeometry {
  WindowAxis depth;
  WindowAxis height;
  WindowAxis width;

  OPSCOPE_HOST_DEVICE int64_t inputPixels() const { return depth.input * height.input * width.input; }
  OPSCOPE_HOST_DEVICE int64_t outputPixels() const { return depth.output * height.output * width.output; }
  OPSCOPE_HOST_DEVICE int64_t taps() const { return depth.taps * height.taps * width.taps; }

  // Calls visit(tap, pixel) for each real element under the window at (z, y, x), both in row-major order.
  template <class Visit>
  OPSCOPE_HOST_DEVICE void forEachTap(int64_t z, int64_t y, int64_t x, Visit&& visit) const {
    const TapRange layers = depth.realTaps(z), rows = height.realTaps(y), columns = width.realTaps(x);
    for (int64_t i = layers.first; i < layers.end; ++i) {
      for (int64_t j = rows.first; j < rows.end; ++j) {
        const int64_t row = (depth.source(z, i) * height.input + height.source(y, j)) * width.input;
        for (int64_t k = columns.first; k < columns.end; ++k) {
          visit((i * height.taps + j) * width.taps + k, row + width.source(x, k));
        }
      }
    }
  }
};

}  // namespace opscope::math
