#include "engine/cpu/gemm/conv_patches.h"

#include <cstring>

#include "engine/cpu/kernels.h"

namespace opscope::cpu {
namespace {

// How many elements of the padded input that many windows cover.
int64_t spanOf(const math::WindowAxis& axis, int64_t positions) {
  return axis.source(positions - 1, axis.taps - 1) + axis.before + 1;
}

bool reachesOutside(const math::WindowAxis& axis) {
  return axis.before > 0 || axis.source(axis.output - 1, axis.taps - 1) >= axis.input;
}

}  // namespace

ConvPatches::ConvPatches(const math::WindowGeometry& geometry, int64_t images, int64_t channels,
                         int64_t pixels)
    : geometry_(geometry), images_(images), channels_(channels) {
  const auto& [depth, height, width] = geometry;
  const bool wholeRows = width.output <= 2 * pixels;
  // With a number of patches that the threads can share evenly, where there are several.
  const auto evenSize = [](int64_t total, int64_t wanted) {
    const int64_t parts = divideUp(total, std::max<int64_t>(wanted, 1)), threads = ThreadCount::current();
    return divideUp(total, parts > 1 ? divideUp(parts, threads) * threads : 1);
  };
  columns_ = wholeRows && height.output > 1 ? width.output : evenSize(width.output, pixels);
  rows_ = columns_ == width.output ? evenSize(height.output, pixels / columns_) : 1;
  down_ = divideUp(height.output, rows_);
  across_ = divideUp(width.output, columns_);
  copied_ = reachesOutside(depth) || reachesOutside(height) || reachesOutside(width);
  rowStride_ = product(Ints{copied_ ? spanOf(width, columns_) : width.input, channels});
  layerStride_ = product(Ints{rowStride_, copied_ ? spanOf(height, rows_) : height.input * depth.dilation});
}

ConvPatches::Patch ConvPatches::at(int64_t index) const {
  const int64_t height = geometry_.height.output, width = geometry_.width.output;
  const int64_t plane = index / (down_ * across_), y = index / across_ % down_ * rows_,
                x = index % across_ * columns_;
  return {plane / geometry_.depth.output, plane % geometry_.depth.output,  y, x, std::min(rows_, height - y),
          std::min(columns_, width - x),  (plane * height + y) * width + x};
}

Ints ConvPatches::starts() const {
  Ints starts(rows_ * columns_);
  int64_t* next = starts.data();
  for (int64_t y = 0; y < rows_; ++y) {
    for (int64_t x = 0; x < columns_; ++x)
      *next++ = y * geometry_.height.stride * rowStride_ + x * geometry_.width.stride * channels_;
  }
  return starts;
}

Ints ConvPatches::tapOffsets() const {
  const auto& [depth, height, width] = geometry_;
  const StridedLayout taps{{depth.taps, height.taps, width.taps},
                           {layerStride_, height.dilation * rowStride_, width.dilation * channels_}};
  Ints offsets(geometry_.taps());
  for (int64_t tap = 0; tap < geometry_.taps(); ++tap) offsets[tap] = taps.offsetOf(tap);
  return offsets;
}

// `first` may lie in the padding, and `row` is null if all of it does.
void ConvPatches::copyRow(const std::byte* row, int64_t first, int64_t count, int64_t bytes, uint8_t padding,
                          std::byte* target) const {
  const int64_t before = row == nullptr ? count : std::clamp<int64_t>(-first, 0, count);
  const int64_t real = std::clamp<int64_t>(geometry_.width.input - first - before, 0, count - before);
  const int64_t pixelBytes = channels_ * bytes;
  std::memset(target, padding, before * pixelBytes);
  std::memset(target + (before + real) * pixelBytes, padding, (count - before - real) * pixelBytes);
  if (real == 0) return;
  const std::byte* from = row + (first + before) * channels_ * bytes;
  std::memcpy(target + before * pixelBytes, from, real * pixelBytes);
}

const std::byte* ConvPatches::read(const Patch& patch, const std::byte* image, DType dtype, uint8_t padding,
                                   Tensor& scratch) const {
  const auto& [depth, height, width] = geometry_;
  const auto bytes = static_cast<int64_t>(elementSize(dtype));
  const int64_t top = height.source(patch.y, 0), left = width.source(patch.x, 0),
                rowBytes = width.input * channels_ * bytes;
  if (!copied_)
    return image + (depth.source(patch.z, 0) * height.input + top) * rowBytes + left * channels_ * bytes;
  if (!scratch.valid()) scratch = Tensor::uninitialized(dtype, {depth.taps, layerStride_});
  for (int64_t layer = 0; layer < depth.taps; ++layer) {
    const int64_t z = depth.source(patch.z, layer);
    for (int64_t i = 0; i < spanOf(height, patch.rows); ++i) {
      const bool isReal = z >= 0 && z < depth.input && top + i >= 0 && top + i < height.input;
      copyRow(isReal ? image + (z * height.input + top + i) * rowBytes : nullptr, left,
              spanOf(width, patch.columns), bytes, padding,
              mutableElements<std::byte>(scratch) + (layer * layerStride_ + i * rowStride_) * bytes);
    }
  }
  return elements<std::byte>(scratch);
}

}  // namespace opscope::cpu
