#pragma once

#include "engine/cpu/gemm/microkernels.h"
#include "engine/strided_layout.h"

namespace opscope::cpu {

// Cuts the positions of a window into patches that are consecutive in the result, and lays out the input of a
// patch so that all its windows look alike: with the padding written out, where there is any.
class ConvPatches {
 public:
  struct Patch {
    int64_t image, z, y, x;  // Of its first position.
    int64_t rows, columns;
    int64_t firstPixel;  // Counted over all images.
  };

  ConvPatches() = default;
  // A patch has about `pixels` positions.
  ConvPatches(const math::WindowGeometry& geometry, int64_t images, int64_t channels, int64_t pixels);

  int64_t count() const { return images_ * geometry_.depth.output * down_ * across_; }
  Patch at(int64_t index) const;

  // Where the windows of a patch start in what `read` gives, and where each tap lies from there. A patch at
  // the edge has the first of these starts, since it either lacks rows or has just one.
  Ints starts() const;
  Ints tapOffsets() const;

  // Each byte of the padding is `padding`. `scratch` is allocated when it is first needed.
  const std::byte* read(const Patch& patch, const std::byte* image, DType dtype, uint8_t padding,
                        Tensor& scratch) const;

 private:
  void copyRow(const std::byte* row, int64_t first, int64_t count, int64_t bytes, uint8_t padding,
               std::byte* target) const;

  math::WindowGeometry geometry_;
  int64_t images_ = 0, channels_ = 0;
  int64_t rows_ = 0, columns_ = 0;  // Of a whole patch.
  int64_t down_ = 0, across_ = 0;   // How many patches cover a plane.
  bool copied_ = false;
  int64_t layerStride_ = 0, rowStride_ = 0;  // From tap to tap in depth, and from row to row.
};

}  // namespace opscope::cpu
