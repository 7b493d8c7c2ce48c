#pragma once

#include "engine/cpu/kernels.h"

namespace opscope::cpu {

// One row of the positions of a window.
struct ImageRow {
  int64_t image;
  int64_t z;
  int64_t y;
  int64_t firstPixel;  // Counted over all images.
};

inline ImageRow imageRow(const math::WindowGeometry& geometry, int64_t index) {
  const int64_t layer = index / geometry.height.output;
  return {layer / geometry.depth.output, layer % geometry.depth.output, index % geometry.height.output,
          index * geometry.width.output};
}

// Calls visit(row) for each row of each image, in parallel.
template <class Visit>
void forEachRow(const math::WindowGeometry& geometry, int64_t images, int64_t costOfPixel,
                const Visit& visit) {
  const int64_t rows = images * geometry.depth.output * geometry.height.output;
  parallelFor(rows, geometry.width.output * costOfPixel, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) visit(imageRow(geometry, index));
  });
}

}  // namespace opscope::cpu
