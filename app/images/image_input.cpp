#include "images/image_input.h"

#include <QBuffer>
#include <QImage>
#include <QImageReader>
#include <QRegularExpression>
#include <array>

#include <fmt/format.h>
#include "base/error.h"
#include "base/system_limits.h"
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

struct Picture {
  QImage image;  // ARGB32, or RGBA64 if the file has more than 8 bits to a channel.
  bool wasTurned = false;

  bool isDeep() const { return image.format() == QImage::Format_RGBA64; }
};

// Qt reads these without complaint, but gives other numbers than they hold.
void refuseMisreadKinds(const QByteArray& format, const QByteArray& bytes) {
  // The tag SampleFormat, of one channel, with a value for signed integers or for floats.
  for (const char* entry :
       {"530103000100000002", "530103000100000003", "01530003000000010002", "01530003000000010003"}) {
    if (format == "tiff" && bytes.contains(QByteArray::fromHex(entry)))
      unsupported("its pixels are signed or floats; save them as a .npy file");
  }
  static const QRegularExpression netpbm(R"(^P[2356](?:(?:\s|#.*\n)+(\d+)){3})");
  const QString largest = netpbm.match(QString::fromLatin1(bytes.left(4096))).captured(1);
  if (!largest.isEmpty() && largest != "255")
    unsupported("its pixels go up to {}, not 255; save it as PNG or TIFF", largest.toStdString());
}

Picture decode(const MappedFile& file) {
  QByteArray bytes = QByteArray::fromStdString(file.read(file.bytes()));
  QBuffer buffer(&bytes);
  QImageReader reader(&buffer);
  if (!reader.canRead()) {
    malformed(
        "it is not a .npy or .npz file, or an image of a known kind ({}); name a raw file .bin, and a table "
        ".csv",
        QImageReader::supportedImageFormats().join(", ").toStdString());
  }
  refuseMisreadKinds(reader.format(), bytes);
  constexpr double bytesPerPixel = 24;  // The deepest pixel, as it is read, turned and converted.
  const QSize size = reader.size();
  requireMemory(bytesPerPixel * size.width() * size.height(),
                fmt::format("an image of {} × {}", size.width(), size.height()));
  QImageReader::setAllocationLimit(size.isValid() ? 0 : 256);
  reader.setAutoTransform(true);  // Photos store their rotation apart from their pixels.
  const bool wasTurned = reader.transformation() != QImageIOHandler::TransformationNone;
  QImage image = reader.read();
  if (image.isNull())
    malformed("the image is damaged, or of a rare kind: {}", reader.errorString().toStdString());
  if (image.pixelFormat().typeInterpretation() == QPixelFormat::FloatingPoint)
    unsupported("its pixels are floats; save them as a .npy file");
  const bool isDeep = image.format() == QImage::Format_Grayscale16 || image.depth() == 64;
  image.convertTo(isDeep ? QImage::Format_RGBA64 : QImage::Format_ARGB32);
  return {image, wasTurned};
}

void stretch(Picture& picture, const ImageOptions& options, const Geometry& geometry) {
  const auto side = [](int chosen, Dim declared, int own) {
    constexpr int64_t longest = 32768;
    const int64_t length = chosen > 0 ? chosen : declared.isInteger() ? declared.value() : own;
    if (length < 1 || length > longest)
      overLimit("an image's side must be from 1 to {}, not {}", longest, length);
    return static_cast<int>(length);
  };
  QImage& image = picture.image;
  const QSize size(side(options.width, geometry.width, image.width()),
                   side(options.height, geometry.height, image.height()));
  // Qt would multiply the colours by their opacity. Told that this has been done, it scales each channel
  // alone.
  const QImage::Format format = image.format();
  image.reinterpretAsFormat(picture.isDeep() ? QImage::Format_RGBA64_Premultiplied
                                             : QImage::Format_ARGB32_Premultiplied);
  image = image.scaled(size, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
  if (!image.reinterpretAsFormat(format))
    overLimit("out of memory for an image of {} × {}", size.width(), size.height());
}

// Red, green, blue and opacity.
std::array<int, 4> pixelAt(const Picture& picture, int64_t x, int64_t y) {
  const uchar* line = picture.image.constScanLine(static_cast<int>(y));
  if (picture.isDeep()) {
    const QRgba64 pixel = reinterpret_cast<const QRgba64*>(line)[x];
    return {pixel.red(), pixel.green(), pixel.blue(), pixel.alpha()};
  }
  const QRgb pixel = reinterpret_cast<const QRgb*>(line)[x];
  return {qRed(pixel), qGreen(pixel), qBlue(pixel), qAlpha(pixel)};
}

int channelOf(const std::array<int, 4>& pixel, int64_t channel, int64_t channels, bool bgr) {
  // ITU-R 601 luma, as Pillow and OpenCV compute it.
  if (channels == 1) return (299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000;
  return pixel[bgr && channel < 3 ? 2 - channel : channel];
}

std::vector<double> perChannel(std::vector<double> values, double fallback, int64_t channels,
                               std::string_view what) {
  if (values.size() <= 1) values.assign(channels, values.empty() ? fallback : double{values[0]});
  if (std::ssize(values) != channels)
    malformed("the {} has {} numbers for {} channels", what, values.size(), channels);
  return values;
}

std::string listed(const std::vector<double>& values, double fallback) {
  return values.size() > 1 ? fmt::format("[{:g}]", fmt::join(values, ", "))
                           : fmt::format("{:g}", values.empty() ? fallback : values[0]);
}

}  // namespace

LoadedInput loadImage(const MappedFile& file, const ImageOptions& options, const TensorType& expected) {
  Picture picture = decode(file);
  const Geometry geometry = geometryOf(expected, options.layout);
  stretch(picture, options, geometry);
  const QImage& image = picture.image;
  const int64_t channels = geometry.channels;
  const int64_t height = image.height();
  const int64_t width = image.width();
  // Plain pixels go into an 8-bit input as its stored values. With a mean or scale they are real values.
  const bool asStored = isInteger(expected.dtype) && elementSize(expected.dtype) == 1 &&
                        options.mean.empty() && options.scale.empty();
  std::string remarks = picture.wasTurned ? ", turned as its EXIF tag says" : "";
  if (picture.isDeep()) remarks += asStored ? ", cut from 16 bits to 8" : ", with pixels from 0 to 65535";
  if (asStored) picture.image.convertTo(QImage::Format_ARGB32);
  const double defaultMean = asStored && expected.dtype == DType::Int8 ? 128 : 0;
  const std::vector<double> mean = perChannel(options.mean, defaultMean, channels, "mean");
  const std::vector<double> scale = perChannel(options.scale, 1, channels, "scale");

  Ints shape = geometry.channelsFirst ? Ints{channels, height, width} : Ints{height, width, channels};
  if (geometry.batched) shape.insert(shape.begin(), 1);
  if (expected.shape && expected.shape->size() == 2) shape.pop_back();
  Tensor tensor = Tensor::uninitialized(DType::Float32, shape);
  const std::span<float> values = tensor.mutableValues<float>();
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const std::array<int, 4> pixel = pixelAt(picture, x, y);
      for (int64_t c = 0; c < channels; ++c) {
        const int64_t at =
            geometry.channelsFirst ? (c * height + y) * width + x : (y * width + x) * channels + c;
        values[at] = static_cast<float>((channelOf(pixel, c, channels, options.bgr) - mean[c]) * scale[c]);
      }
    }
  }
  const char* order = channels == 1 ? "grey" : options.bgr ? "BGR" : "RGB";
  return {asStored ? convert(tensor, expected.dtype) : tensor,
          fmt::format("is the image at {} × {}, {}{}, as (pixel - {}) × {}", width, height, order, remarks,
                      listed(options.mean, defaultMean), listed(options.scale, 1))};
}

}  // namespace opscope
