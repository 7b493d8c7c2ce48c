#include "paint/picture_files.h"

#include <QBuffer>
#include <QGuiApplication>
#include <QImage>
#include <QLoggingCategory>
#include <QPainter>
#include <QPdfWriter>
#include <QRegularExpression>
#include <array>
#include <cmath>

#include "base/error.h"
#include "paint/bundled_fonts.h"
#include "paint/painter_surface.h"

namespace opscope::paint {
namespace {

void drawOn(QPaintDevice& device, const diagram::Picture& picture, double scale) {
  QPainter painter(&device);
  painter.scale(scale, scale);
  GlyphCache glyphs;
  PainterSurface surface(painter, glyphs);
  picture.draw(surface);
}

// Qt stamps a PDF with the time, and from 6.8 with a random identifier. Each gives way to a constant of the
// same length, so that the file's offsets hold.
void removeStamps(QByteArray& pdf) {
  static const QRegularExpression stamp(R"((?:Date \(D:|Date="|uuid:|/ID \[ ?<)([-0-9a-fT:+Z' <>]+))");
  static const QRegularExpression digit("[0-9a-f]");
  for (const QRegularExpressionMatch& match : stamp.globalMatch(QString::fromLatin1(pdf))) {
    QByteArray constant = match.captured(1).replace(digit, "0").toLatin1();
    if (match.captured().startsWith("Date")) {
      const QByteArray day = match.captured().contains("D:") ? "20000101" : "2000-01-01";
      constant.replace(0, day.size(), day);
    }
    pdf.replace(match.capturedStart(1), match.capturedLength(1), constant.first(match.capturedLength(1)));
  }
}

}  // namespace

std::shared_ptr<void> startPainting() {
  if (QCoreApplication::instance() != nullptr) return nullptr;
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qunsetenv("QT_QPA_PLATFORMTHEME");                          // A desktop's theme plugin wants a display.
  QLoggingCategory::setFilterRules("default.warning=false");  // Such as that there is no desktop session.
  static std::string name = "opscope";
  static std::array<char*, 2> arguments{name.data(), nullptr};
  static int count = 1;
  auto application = std::make_shared<QGuiApplication>(count, arguments.data());
  addBundledFonts();
  return application;
}

std::string toPng(const diagram::Picture& picture) {
  constexpr double longestSide = 32'000;
  constexpr double mostPixels = 64e6;
  constexpr double smallestScale = 0.25;
  const diagram::Rect bounds = picture.bounds();
  const double scale = std::min({2.0, longestSide / std::max(bounds.width, bounds.height),
                                 std::sqrt(mostPixels / (bounds.width * bounds.height))});
  if (scale < smallestScale) {
    overLimit(
        "the picture, {:.0f} by {:.0f} pixels, is too large for a PNG; export SVG or PDF, or open fewer "
        "groups",
        bounds.width, bounds.height);
  }
  QImage image(std::ceil(bounds.width * scale), std::ceil(bounds.height * scale), QImage::Format_RGB32);
  if (image.isNull()) throw std::bad_alloc();
  image.fill(toQt(picture.theme.background));
  drawOn(image, picture, scale);
  const int dotsPerMeter = qRound(scale * 96 / 0.0254);  // Else it is the screen's.
  image.setDotsPerMeterX(dotsPerMeter);
  image.setDotsPerMeterY(dotsPerMeter);
  QBuffer buffer;
  if (!image.save(&buffer, "PNG")) throw Error(ErrorKind::System, "cannot encode the PNG");
  return buffer.data().toStdString();
}

std::string toPdf(const diagram::Picture& picture) {
  constexpr double longestSide = 14'400;  // In points: the most that PDF readers show.
  constexpr int dotsPerPoint = 10;
  const diagram::Rect bounds = picture.bounds();
  const double scale = std::min(0.75, longestSide / std::max(bounds.width, bounds.height));
  QHashSeed::setDeterministicGlobalSeed();  // Fonts are written in a hash table's order.
  QByteArray pdf;
  {
    QBuffer buffer(&pdf);
    buffer.open(QIODevice::WriteOnly);
    QPdfWriter writer(&buffer);
    writer.setCreator("opscope");
    writer.setResolution(72 * dotsPerPoint);
    const QSize page(std::ceil(bounds.width * scale), std::ceil(bounds.height * scale));
    writer.setPageSize(QPageSize(page, QString(), QPageSize::ExactMatch));
    writer.setPageMargins({});
    drawOn(writer, picture, scale * dotsPerPoint);
  }
  removeStamps(pdf);
  return pdf.toStdString();
}

}  // namespace opscope::paint
