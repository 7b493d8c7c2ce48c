#include <gmock/gmock.h>

#include <QBuffer>
#include <QImage>
#include <QImageWriter>

#include "images/image_input.h"
#include "support/testing.h"

namespace opscope::gui {
namespace {

using testing::HasSubstr;

LoadedInput load(const QImage& image, const char* format, DType dtype, const Ints& shape,
                 QImageIOHandler::Transformation turn = QImageIOHandler::TransformationNone) {
  QBuffer buffer;
  QImageWriter writer(&buffer, format);
  writer.setQuality(100);
  writer.setTransformation(turn);
  EXPECT_TRUE(writer.write(image)) << format;
  const test::ScratchFolder folder;
  return loadImage(*MappedFile::open(folder.write("caf\xe9", buffer.data().toStdString())), {},
                   {dtype, toDims(shape)});
}

TEST(Images, SixteenBitsStaySixteenBits) {
  QImage image(2, 2, QImage::Format_Grayscale16);
  for (int y = 0; y < 2; ++y) std::fill_n(reinterpret_cast<quint16*>(image.scanLine(y)), 2, 509);
  for (const char* format : {"png", "tiff"}) {
    EXPECT_EQ(load(image, format, DType::UInt16, {2, 2}).tensor.toInts(), Ints(4, 509)) << format;
    EXPECT_THAT(load(image, format, DType::Float32, {5, 6}).tensor.toDoubles(),
                testing::Each(testing::DoubleNear(509, 2)));
  }
  const LoadedInput narrow = load(image, "png", DType::UInt8, {2, 2});
  EXPECT_EQ(narrow.tensor.toInts(), Ints(4, 2));
  EXPECT_THAT(narrow.note, HasSubstr("cut from 16 bits to 8"));
}

TEST(Images, KindsThatQtMisreadsAreRefused) {
  const auto loadBytes = [](const std::string& bytes) {
    return [=] { loadImage(*MappedFile::inMemory("image", bytes), {}, {DType::UInt16, toDims({2, 2})}); };
  };
  EXPECT_TRUE(test::failsWith("up to 65535", loadBytes("P2\n# depth\n2 2\n65535\n509 509 509 509\n")));
  loadBytes("P2\n2 2\n255\n5 5 5 5\n")();
  // A header, and a directory whose only entry says that the samples are signed.
  const QByteArray signedTiff = QByteArray::fromHex(
      "49492a00080000000100"
      "530103000100000002000000"
      "00000000");
  EXPECT_TRUE(test::failsWith("signed", loadBytes(signedTiff.toStdString())));
}

TEST(Images, TransparentPixelsKeepTheirColour) {
  QImage image(8, 8, QImage::Format_ARGB32);
  image.fill(qRgba(10, 20, 30, 0));
  for (const int64_t side : {2, 8, 11}) {
    const Ints values = load(image, "png", DType::Float32, {side, side, 4}).tensor.toInts();
    EXPECT_EQ(Ints(values.end() - 4, values.end()), (Ints{10, 20, 30, 0})) << side;
  }
}

TEST(Images, WebpIsReadAndATurnIsNamed) {
  QImage image(8, 4, QImage::Format_RGB32);
  image.fill(qRgb(10, 20, 30));
  EXPECT_EQ(load(image, "webp", DType::UInt8, {2, 2, 3}).tensor.at(2), 30);
  EXPECT_THAT(load(image, "tiff", DType::UInt8, {2, 2, 3}, QImageIOHandler::TransformationRotate90).note,
              HasSubstr("EXIF"));
}

}  // namespace
}  // namespace opscope::gui
