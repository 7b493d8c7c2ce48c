#pragma once

#include <QColor>
#include <QGlyphRun>
#include <QList>
#include <QRectF>
#include <map>
#include <string>
#include <tuple>

#include "diagram/drawing.h"

class QPainter;

namespace opscope::paint {

inline QColor toQt(diagram::Color color) { return {color.red, color.green, color.blue}; }
inline QPointF toQt(diagram::Point point) { return {point.x, point.y}; }
inline QRectF toQt(const diagram::Rect& rect) { return {rect.x, rect.y, rect.width, rect.height}; }
inline diagram::Point fromQt(QPointF point) { return {point.x(), point.y()}; }
inline diagram::Rect fromQt(const QRectF& rect) { return {rect.x(), rect.y(), rect.width(), rect.height()}; }

// Shaping text costs more than drawing it, and a graph repeats its few words. For one thread.
class GlyphCache {
 public:
  // The baseline starts at the origin.
  const QList<QGlyphRun>& glyphs(std::string_view text, diagram::Font font);

 private:
  std::map<std::tuple<int, bool, std::string>, QList<QGlyphRun>, std::less<>> shaped_;
};

class PainterSurface : public diagram::Surface {
 public:
  PainterSurface(QPainter& painter, GlyphCache& glyphs);

  // Moves every colour from now on so far toward `color`. Unlike opacity, it hides what lies below.
  void fade(diagram::Color color, double fraction);

  void roundedRect(const diagram::Rect& rect, double topRadius, double bottomRadius,
                   std::optional<diagram::Color> fill, std::optional<diagram::Stroke> stroke) override;
  void curve(const diagram::Curve& curve, const diagram::Stroke& stroke) override;
  void polygon(std::span<const diagram::Point> corners, diagram::Color fill) override;
  void text(diagram::Point at, std::string_view text, diagram::Font font, diagram::Color color) override;

 private:
  QColor ink(diagram::Color color) const;
  QPen pen(const diagram::Stroke& stroke) const;

  QPainter& painter_;
  GlyphCache& glyphs_;
  diagram::Color fadeColor_;
  double fadeFraction_ = 0;
};

}  // namespace opscope::paint
