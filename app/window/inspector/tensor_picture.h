#pragma once

#include <QImage>

#include "window/inspector/slice.h"
#include "window/inspector/tensor_summary.h"

namespace opscope::gui {

inline constexpr QRgb nanColour = 0xffff00d4;
inline constexpr QRgb infinityColour = 0xff00e05a;

// Colours for a range of values. With both signs in it, zero is pale, and the two sides differ in hue.
class ColourScale {
 public:
  ColourScale(double lowest = 0, double highest = 1);

  QRgb colour(double value) const;
  double lowest() const { return lowest_; }
  double highest() const { return highest_; }

 private:
  double lowest_;
  double highest_;
  bool diverging_;
};

enum class PictureKind : uint8_t { Heatmap, ChannelSheet, Image };

// A slice as pixels, and the way back from a pixel to its element.
struct TensorPicture {
  QImage image;
  QString message;  // Why there is no image, or what to know about it.
  PictureKind kind = PictureKind::Heatmap;
  ColourScale scale;

  // A tile shows one channel. In it, element i of the plane in row-major order is at (i % width, i / width)
  // divided by `cell`, the elements for each pixel. `width` is the plane's own, unless it is one long line.
  Slice slice;
  int64_t width = 1;
  int64_t cell = 1;
  QSize tile;
  int gap = 0;
  int tilesAcross = 1;
  int64_t tiles = 1;

  std::optional<int64_t> elementAt(QPoint pixel) const;
};

TensorPicture drawPicture(const TensorSummary& summary, const Slice& slice, PictureKind kind,
                          const Task& task);

}  // namespace opscope::gui
