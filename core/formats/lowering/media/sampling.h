#pragma once

#include "formats/lowering/media/resize.h"

// Reading images at computed positions. Images are channels-last: [batch, spatial..., channels].
namespace opscope {

enum class GridPadding : uint8_t { Zeros, Border, Reflection };

enum class GridUnits : uint8_t {
  Edges,    // -1 and 1 are the outer edges of the first and the last pixel.
  Centres,  // -1 and 1 are their centres.
  Pixels,   // 0, 1, 2 and so on are the pixels' centres.
};

// `grid` is [batch, result spatial..., axes], with the last spatial axis first.
Value gridSample(Builder& b, Value x, Value grid, Interpolation interpolation, GridPadding padding,
                 GridUnits units);

struct RoiAlignOptions {
  int64_t height = 1;
  int64_t width = 1;
  int64_t samplingRatio = 0;  // Samples along each side of a bin; 0 is about one for each pixel.
  float spatialScale = 1;
  bool halfPixel = false;  // Shifts boxes by -0.5, and lets them be smaller than a pixel.
  bool maximum = false;    // The largest weighted corner of any sample, instead of the samples' mean.
};

// `boxes` is [count, 4] as x1, y1, x2, y2, and `images` [count] says which image each box is in. Gives
// [count, height, width, channels].
Value roiAlign(Builder& b, Value x, Value boxes, Value images, const RoiAlignOptions& options);

// TensorFlow's CropAndResize, Nearest or Linear, in float32. `boxes` is [count, 4] as y1, x1, y2, x2, in
// fractions of the image.
Value cropAndResize(Builder& b, Value x, Value boxes, Value images, Dim height, Dim width,
                    Interpolation interpolation, double outsideValue);

}  // namespace opscope
