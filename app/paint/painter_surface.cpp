#include "paint/painter_surface.h"

#include <QFont>
#include <QPainter>
#include <QPainterPath>
#include <QTextLayout>

namespace opscope::paint {
namespace {

// Unhinted and unkerned, text has the widths that the layout measured, at any zoom.
QFont fontFor(int pixels, bool bold) {
  QFont font;
  const QString families = QString::fromUtf8(diagram::fontFamilies.data(), std::ssize(diagram::fontFamilies));
  font.setFamilies(QString(families).remove(u'\'').split(", "));
  font.setPixelSize(pixels);
  font.setBold(bold);
  font.setKerning(false);
  font.setHintingPreference(QFont::PreferNoHinting);
  font.setStyleStrategy(QFont::NoSubpixelAntialias);
  return font;
}

QList<QGlyphRun> shape(std::string_view text, const QFont& font) {
  QTextLayout layout(QString::fromUtf8(text.data(), std::ssize(text)), font);
  layout.beginLayout();
  QTextLine line = layout.createLine();
  layout.endLayout();
  line.setPosition({0, -line.ascent()});
  return layout.glyphRuns();
}

QPainterPath outline(const diagram::Rect& rect, double topRadius, double bottomRadius) {
  const double top = 2 * topRadius;
  const double bottom = 2 * bottomRadius;
  QPainterPath path({rect.x, rect.y + topRadius});
  const auto corner = [&](double x, double y, double size, double startAngle) {
    if (size > 0) {
      path.arcTo(x, y, size, size, startAngle, -90);
    } else {
      path.lineTo(x, y);
    }
  };
  corner(rect.x, rect.y, top, 180);
  corner(rect.right() - top, rect.y, top, 90);
  corner(rect.right() - bottom, rect.bottom() - bottom, bottom, 0);
  corner(rect.x, rect.bottom() - bottom, bottom, 270);
  path.closeSubpath();
  return path;
}

}  // namespace

const QList<QGlyphRun>& GlyphCache::glyphs(std::string_view text, diagram::Font font) {
  constexpr size_t capacity = 20'000;
  const int pixels = static_cast<int>(font.size);  // Qt has whole sizes only; a smaller one still fits.
  const std::tuple key(pixels, font.bold, std::string(text));
  const auto known = shaped_.find(key);
  if (known != shaped_.end()) return known->second;
  if (shaped_.size() >= capacity) shaped_.clear();
  return shaped_[key] = shape(text, fontFor(pixels, font.bold));
}

PainterSurface::PainterSurface(QPainter& painter, GlyphCache& glyphs) : painter_(painter), glyphs_(glyphs) {
  painter_.setRenderHint(QPainter::Antialiasing);
}

void PainterSurface::fade(diagram::Color color, double fraction) {
  fadeColor_ = color;
  fadeFraction_ = fraction;
}

QColor PainterSurface::ink(diagram::Color color) const {
  return toQt(diagram::mixed(color, fadeColor_, fadeFraction_));
}

QPen PainterSurface::pen(const diagram::Stroke& stroke) const {
  QPen pen(ink(stroke.color), stroke.width, Qt::SolidLine, Qt::FlatCap, Qt::MiterJoin);
  if (stroke.dashed) pen.setDashPattern({4 / stroke.width, 3 / stroke.width});
  return pen;
}

void PainterSurface::roundedRect(const diagram::Rect& rect, double topRadius, double bottomRadius,
                                 std::optional<diagram::Color> fill, std::optional<diagram::Stroke> stroke) {
  const QPainterPath path = outline(rect, topRadius, bottomRadius);
  if (fill) painter_.fillPath(path, ink(*fill));
  if (stroke) painter_.strokePath(path, pen(*stroke));
}

void PainterSurface::curve(const diagram::Curve& curve, const diagram::Stroke& stroke) {
  if (curve.empty()) return;
  QPainterPath path(toQt(curve.front()));
  for (size_t i = 3; i < curve.size(); i += 3)
    path.cubicTo(toQt(curve[i - 2]), toQt(curve[i - 1]), toQt(curve[i]));
  painter_.strokePath(path, pen(stroke));
}

void PainterSurface::polygon(std::span<const diagram::Point> corners, diagram::Color fill) {
  QPainterPath path(toQt(corners.front()));
  for (const diagram::Point corner : corners.subspan(1)) path.lineTo(toQt(corner));
  painter_.fillPath(path, ink(fill));
}

void PainterSurface::text(diagram::Point at, std::string_view text, diagram::Font font,
                          diagram::Color color) {
  if (text.empty()) return;
  painter_.setPen(ink(color));
  for (const QGlyphRun& run : glyphs_.glyphs(text, font)) painter_.drawGlyphRun(toQt(at), run);
}

}  // namespace opscope::paint
