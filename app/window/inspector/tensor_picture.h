#pragma once

#include <QImage>

#include "window/inspector/slice.h"
#include "window/inspector/tensor_summary.h"

namespace opscope::gui {

enum class PictureKind : uint8_t { Heatmap, ChannelSheet, Image };

// A slice as pixels, and the way back from a pixel to its element.
struct TensorPicture {
  QImage image;
  QString message;  // Why there is no image, or what to know about it.
  PictureKind kind = PictureKind::Heatmap;
  ColourScale scale;
  std::vector<ColourScale> tileScales;  // Where each channel has its own.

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

struct PictureStyle {
  PictureKind kind = PictureKind::Heatmap;
  bool hasOwnScales = false;  // For each channel.
  double aspect = 5;          // Of the panel that the channels are to fill.
};

TensorPicture drawPicture(const TensorSummary& summary, const Slice& slice, const PictureStyle& style,
                          const Task& task);

}  // namespace opscope::gui
