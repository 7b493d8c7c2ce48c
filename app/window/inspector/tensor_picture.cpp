#include "window/inspector/tensor_picture.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace opscope::gui {
namespace {

constexpr int64_t mostPixels = 4'000'000;
constexpr int64_t longestSide = 8192;
constexpr int64_t mostTiles = 4096;

QRgb pixelOf(const ColourScale& scale, double value) {
  const diagram::Color colour = scale.colour(value);
  return qRgb(colour.red, colour.green, colour.blue);
}

ColourScale scaleOf(const std::vector<std::optional<double>>& values) {
  ColourScale scale{NAN, NAN};
  for (const std::optional<double>& value : values) {
    if (value && std::isfinite(*value))
      scale = {std::fmin(scale.lowest, *value), std::fmax(scale.highest, *value)};
  }
  return scale;
}

int64_t partsOf(int64_t length, int64_t part) { return (length + part - 1) / part; }

// So that the tiles come out largest in a panel that is `aspect` times as wide as it is high.
int64_t rowsOfTiles(int64_t tiles, QSize tile, double aspect) {
  const auto widthNeeded = [&](int64_t rows) {
    return std::max(static_cast<double>(partsOf(tiles, rows) * tile.width()),
                    aspect * static_cast<double>(rows * tile.height()));
  };
  int64_t best = 1;
  for (int64_t rows = 2; rows <= tiles; ++rows) best = widthNeeded(rows) < widthNeeded(best) ? rows : best;
  return best;
}

void arrange(TensorPicture& picture, double aspect) {
  const Slice& slice = picture.slice;
  const int64_t elements = slice.rows() * slice.columns();
  const bool longLine = std::min(slice.rows(), slice.columns()) == 1 && elements > 64;
  picture.width = longLine ? static_cast<int64_t>(std::ceil(std::sqrt(4.0 * static_cast<double>(elements))))
                           : slice.columns();
  const int64_t height = partsOf(elements, picture.width);
  picture.tiles =
      picture.kind == PictureKind::ChannelSheet ? std::min(slice.size(slice.channelAxis), mostTiles) : 1;
  const auto tooLarge = [&] {
    const int64_t across = partsOf(picture.width, picture.cell);
    const int64_t down = partsOf(height, picture.cell);
    return across * down * picture.tiles > mostPixels ||
           std::max(across, down) > longestSide / picture.tiles + 512;
  };
  while (tooLarge()) picture.cell += 1 + picture.cell / 4;
  picture.tile = {static_cast<int>(partsOf(picture.width, picture.cell)),
                  static_cast<int>(partsOf(height, picture.cell))};
  picture.gap = picture.tiles > 1 ? 1 + picture.tile.width() / 48 : 0;
  const int64_t down = rowsOfTiles(picture.tiles, picture.tile, aspect);
  picture.tilesAcross = static_cast<int>(partsOf(picture.tiles, down));
  picture.image = QImage(picture.tilesAcross * (picture.tile.width() + picture.gap) - picture.gap,
                         static_cast<int>(down) * (picture.tile.height() + picture.gap) - picture.gap,
                         QImage::Format_ARGB32);
  picture.image.fill(Qt::transparent);
  QStringList remarks;
  if (longLine) remarks << QString("%1 elements to a line").arg(picture.width);
  if (picture.cell > 1)
    remarks << QString("each pixel is the most extreme of %1 × %1 elements").arg(picture.cell);
  if (picture.tiles == mostTiles && slice.size(slice.channelAxis) > mostTiles)
    remarks << QString("the first %1 channels").arg(mostTiles);
  picture.message = remarks.join(", ");
}

// One value for each pixel of a tile. A NaN or an outlier must not vanish when elements share a pixel.
std::vector<std::optional<double>> tileValues(const DeviceTensor& tensor, const TensorPicture& picture,
                                              const Slice& plane, const Task& task) {
  std::vector<std::optional<double>> values(static_cast<size_t>(picture.tile.width()) *
                                            picture.tile.height());
  int64_t i = 0;
  plane.readInPieces(tensor, plane.allCells(), task, [&](const Tensor& piece) {
    for (const double value : piece.toDoubles()) {
      auto& kept =
          values[i / picture.width / picture.cell * picture.tile.width() + i % picture.width / picture.cell];
      if (!kept || std::isnan(value) || std::abs(value) > std::abs(*kept)) kept = value;
      ++i;
    }
  });
  return values;
}

void fillTile(TensorPicture& picture, int64_t tile, const std::function<QRgb(size_t)>& colourOf) {
  const int left = static_cast<int>(tile % picture.tilesAcross) * (picture.tile.width() + picture.gap);
  const int top = static_cast<int>(tile / picture.tilesAcross) * (picture.tile.height() + picture.gap);
  for (int y = 0; y < picture.tile.height(); ++y) {
    auto* line = reinterpret_cast<QRgb*>(picture.image.scanLine(top + y)) + left;
    for (int x = 0; x < picture.tile.width(); ++x)
      line[x] = colourOf(static_cast<size_t>(y) * picture.tile.width() + x);
  }
}

void drawImage(TensorPicture& picture, const TensorSummary& summary, const Task& task) {
  const bool grey = picture.slice.size(picture.slice.channelAxis) == 1;
  std::array<std::vector<std::optional<double>>, 3> planes;
  for (int c = 0; c < 3; ++c)
    planes[c] =
        grey && c > 0 ? planes[0] : tileValues(summary.tensor, picture, picture.slice.inChannel(c), task);
  const double lowest = summary.statistics.min;
  const double highest = summary.statistics.max;
  fillTile(picture, 0, [&](size_t pixel) -> QRgb {
    std::array<int, 3> levels{};
    for (int c = 0; c < 3; ++c) {
      if (!planes[c][pixel]) return 0;
      const double value = *planes[c][pixel];
      if (!std::isfinite(value)) return pixelOf(picture.scale, value);
      levels[c] = highest > lowest
                      ? static_cast<int>(255 * ((value / 2 - lowest / 2) / (highest / 2 - lowest / 2)))
                      : 128;
    }
    return qRgb(levels[0], levels[1], levels[2]);
  });
  picture.message += QString("%1black is %2, white is %3")
                         .arg(picture.message.isEmpty() ? "" : ", ")
                         .arg(lowest)
                         .arg(highest);
}

}  // namespace

std::optional<int64_t> TensorPicture::elementAt(QPoint pixel) const {
  if (!image.rect().contains(pixel)) return std::nullopt;
  const QSize pitch = tile + QSize(gap, gap);
  const int64_t number = pixel.y() / pitch.height() * tilesAcross + pixel.x() / pitch.width();
  const QPoint inTile(pixel.x() % pitch.width(), pixel.y() % pitch.height());
  const int64_t i = (inTile.y() * width + inTile.x()) * cell;
  if (number >= tiles || !QRect({0, 0}, tile).contains(inTile) || i >= slice.rows() * slice.columns())
    return std::nullopt;
  const Slice plane = kind == PictureKind::ChannelSheet ? slice.inChannel(number) : slice;
  return plane.flatIndex(i / slice.columns(), i % slice.columns());
}

TensorPicture drawPicture(const TensorSummary& summary, const Slice& slice, const PictureStyle& style,
                          const Task& task) {
  const PictureKind kind = style.kind;
  TensorPicture picture{
      .kind = kind, .scale = {summary.statistics.min, summary.statistics.max}, .slice = slice};
  const int64_t channels = slice.size(slice.channelAxis);
  if (!isReal(summary.tensor.dtype()) || summary.tensor.size() == 0) {
    picture.message = "There are no real numbers to draw.";
  } else if (kind == PictureKind::Image && channels != 1 && channels != 3 && channels != 4) {
    picture.message = QString("An image needs 1, 3 or 4 channels, but this tensor has %1.").arg(channels);
  } else if (arrange(picture, style.aspect); kind == PictureKind::Image) {
    drawImage(picture, summary, task);
  } else {
    for (int64_t tile = 0; tile < picture.tiles; ++tile) {
      const Slice plane = kind == PictureKind::Heatmap ? slice : slice.inChannel(tile);
      const auto values = tileValues(summary.tensor, picture, plane, task);
      const bool hasOwnScale = style.hasOwnScales && picture.tiles > 1;
      const ColourScale scale =
          hasOwnScale ? picture.tileScales.emplace_back(scaleOf(values)) : picture.scale;
      fillTile(picture, tile,
               [&](size_t pixel) { return values[pixel] ? pixelOf(scale, *values[pixel]) : 0; });
    }
  }
  return picture;
}

}  // namespace opscope::gui
