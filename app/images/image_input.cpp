#include "images/image_input.h"

#include <QImage>
#include <QImageReader>

#include "base/error.h"
#include "base/text.h"
#include "tensor/convert.h"

namespace opscope {
namespace {

struct Geometry {
  bool batched = true;
  bool channelsFirst = false;
  int64_t channels = 3;
  Dim height;
  Dim width;
};

bool couldBeChannels(Dim dim) { return dim.is(1) || dim.is(3) || dim.is(4); }

Geometry geometryOf(const TensorType& expected, ImageOptions::Layout layout) {
  Dims shape = expected.shape.value_or(Dims(4));
  if (shape.size() == 2) shape.emplace_back(1);
  Geometry geometry{.batched = shape.size() == 4};
  if (geometry.batched && shape[0].differsFrom(1))
    malformed("one image does not fill the batch of {}", expected.toString());
  if (geometry.batched) shape.erase(shape.begin());
  if (shape.size() != 3) malformed("an image does not fit {}", expected.toString());
  if (layout == ImageOptions::Layout::FromShape && couldBeChannels(shape[0]) == couldBeChannels(shape[2])) {
    malformed("{} does not tell where an image's channels go; choose the layout", expected.toString());
  }
  geometry.channelsFirst = layout == ImageOptions::Layout::FromShape
                               ? couldBeChannels(shape[0])
                               : layout == ImageOptions::Layout::ChannelsFirst;
  const Dim channels = shape[geometry.channelsFirst ? 0 : 2];
  if (channels.isInteger() && !couldBeChannels(channels)) {
    malformed("an image has 1, 3 or 4 channels, but {} takes {}", expected.toString(), channels.value());
  }
  geometry.channels = channels.isInteger() ? channels.value() : 3;
  geometry.height = shape[geometry.channelsFirst ? 1 : 0];
  geometry.width = shape[geometry.channelsFirst ? 2 : 1];
  return geometry;
}

QImage decode(const std::string& path, const ImageOptions& options, const Geometry& geometry) {
  QImageReader reader(QString::fromStdString(path));
  reader.setDecideFormatFromContent(true);
  reader.setAutoTransform(true);  // Photos store their rotation apart from their pixels.
  QImage image = reader.read();
  if (image.isNull()) {
    malformed("it is not a .npy, .npz or image file ({}); name a raw file .bin",
              reader.errorString().toStdString());
  }
  const auto side = [](int chosen, Dim declared, int own) {
    constexpr int64_t longest = 32768;
    const int64_t length = chosen > 0 ? chosen : declared.isInteger() ? declared.value() : own;
    if (length < 1 || length > longest)
      overLimit("an image's side must be from 1 to {}, not {}", longest, length);
    return static_cast<int>(length);
  };
  const QSize size(side(options.width, geometry.width, image.width()),
                   side(options.height, geometry.height, image.height()));
  image = image.convertToFormat(geometry.channels == 4 ? QImage::Format_ARGB32 : QImage::Format_RGB32);
  image = image.scaled(size, Qt::IgnoreAspectRatio, Qt::SmoothTransformation)
              .convertToFormat(QImage::Format_ARGB32);
  if (image.isNull()) overLimit("out of memory for an image of {} × {}", size.width(), size.height());
  return image;
}

int channelOf(QRgb pixel, int64_t channel, int64_t channels, bool bgr) {
  // ITU-R 601 luma, as Pillow and OpenCV compute it.
  if (channels == 1) return (299 * qRed(pixel) + 587 * qGreen(pixel) + 114 * qBlue(pixel) + 500) / 1000;
  if (channel == 1 || channel == 3) return channel == 1 ? qGreen(pixel) : qAlpha(pixel);
  return (channel == 0) != bgr ? qRed(pixel) : qBlue(pixel);
}

std::vector<double> perChannel(std::vector<double> values, double fallback, int64_t channels,
                               std::string_view what) {
  if (values.size() <= 1) values.assign(channels, values.empty() ? fallback : double{values[0]});
  if (std::ssize(values) != channels)
    malformed("the {} has {} numbers for {} channels", what, values.size(), channels);
  return values;
}

std::string listed(const std::vector<double>& values, double fallback) {
  return values.size() > 1 ? toString(AttributeValue(values))
                           : fmt::format("{:g}", values.empty() ? fallback : values[0]);
}

}  // namespace

LoadedInput loadImage(const std::string& path, const ImageOptions& options, const TensorType& expected) {
  const Geometry geometry = geometryOf(expected, options.layout);
  const QImage image = decode(path, options, geometry);
  const int64_t channels = geometry.channels;
  const int64_t height = image.height();
  const int64_t width = image.width();
  // Plain pixels go into an 8-bit input as its stored values. With a mean or scale they are real values.
  const bool asStored = isInteger(expected.dtype) && elementSize(expected.dtype) == 1 &&
                        options.mean.empty() && options.scale.empty();
  const double defaultMean = asStored && expected.dtype == DType::Int8 ? 128 : 0;
  const std::vector<double> mean = perChannel(options.mean, defaultMean, channels, "mean");
  const std::vector<double> scale = perChannel(options.scale, 1, channels, "scale");

  Ints shape = geometry.channelsFirst ? Ints{channels, height, width} : Ints{height, width, channels};
  if (geometry.batched) shape.insert(shape.begin(), 1);
  if (expected.shape && expected.shape->size() == 2) shape.pop_back();
  Tensor tensor = Tensor::uninitialized(DType::Float32, shape);
  const std::span<float> values = tensor.mutableValues<float>();
  for (int64_t y = 0; y < height; ++y) {
    const auto* line = reinterpret_cast<const QRgb*>(image.constScanLine(static_cast<int>(y)));
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t c = 0; c < channels; ++c) {
        const int64_t at =
            geometry.channelsFirst ? (c * height + y) * width + x : (y * width + x) * channels + c;
        values[at] = static_cast<float>((channelOf(line[x], c, channels, options.bgr) - mean[c]) * scale[c]);
      }
    }
  }
  const char* order = channels == 1 ? "grey" : options.bgr ? "BGR" : "RGB";
  return {asStored ? convert(tensor, expected.dtype) : tensor,
          fmt::format("is the image at {} × {}, {}, as (pixel - {}) × {}", width, height, order,
                      listed(options.mean, defaultMean), listed(options.scale, 1))};
}

}  // namespace opscope
