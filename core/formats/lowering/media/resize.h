#pragma once

#include <optional>

#include "engine/builder.h"

// Resizing for every format. Positions are worked out on the host in float32, as the formats' runtimes do,
// since a nearest neighbour can hang on the last bit. With symbolic sizes only the shape is given.
namespace opscope {

// Tables of positions are built while a node is lowered, before the engine's check for enough memory.
void requireTableFits(double entries);

enum class Interpolation : uint8_t { Nearest, Linear, Cubic };

// Where result position i lies in the input.
enum class ResizeCoordinates : uint8_t {
  Asymmetric,          // i / scale
  AlignCorners,        // i * (in - 1) / (out - 1)
  HalfPixel,           // (i + 0.5) / scale - 0.5
  HalfPixelSymmetric,  // The same, centred when in * scale is not whole.
  HalfPixelOrZero,     // HalfPixel, but 0 for a result of size 1.
  HalfPixelUnshifted,  // (i + 0.5) / scale
  Crop,                // Spread evenly from `cropStart` to `cropEnd`.
};

enum class NearestRounding : uint8_t { Floor, Ceil, HalfDown, HalfUp };

struct ResizeAxis {
  int64_t axis = 0;
  Dim size;
  std::optional<float> scale;  // By default size / input size.
  float cropStart = 0;         // As fractions of the axis.
  float cropEnd = 1;
};

struct ResizeOptions {
  Interpolation interpolation = Interpolation::Nearest;
  ResizeCoordinates coordinates = ResizeCoordinates::Asymmetric;
  NearestRounding rounding = NearestRounding::Floor;
  float cubicCoefficient = -0.75F;
  bool excludeOutside = false;  // Taps beyond the edge are dropped, instead of reading the edge.
  bool antialias = false;       // Widens the kernel when shrinking.
  double outsideValue = 0;      // For Crop positions beyond the input.
  float tieMargin = 0;          // A nearest neighbour this close to halfway counts as halfway.
};

// As ONNX and MindSpore Lite resize. Nearest keeps the type; otherwise integers give float32, for the
// caller to round.
Value resize(Builder& b, Value x, const std::vector<ResizeAxis>& axes, const ResizeOptions& options);

// As TensorFlow and TFLite resize [batch, height, width, channels]. Nearest keeps the type; the others
// give float32.
Value resizeImage(Builder& b, Value x, Dim height, Dim width, Interpolation interpolation, bool alignCorners,
                  bool halfPixelCenters);

// TensorFlow's ResizeArea, in float32.
Value resizeImageByArea(Builder& b, Value x, Dim height, Dim width, bool alignCorners);

}  // namespace opscope
