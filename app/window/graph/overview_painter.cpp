#include "window/graph/overview_painter.h"

#include <QPainter>

#include "paint/painter_surface.h"

namespace opscope::gui {

using diagram::Color;
using diagram::Point;
using diagram::Rect;
using diagram::Theme;
using paint::toQt;

namespace {

constexpr size_t mostSmoothShapes = 3000;  // Past it, antialiasing costs frames and shows nothing.

class Overview {
 public:
  Overview(QPainter& painter, const GraphState& state, const Theme& theme, const Rect& area,
           const QTransform& toScreen)
      : painter_(painter),
        state_(state),
        scene_(*state.scene()),
        theme_(theme),
        area_(area),
        scale_{toScreen.m11(), toScreen.m22()},
        offset_{toScreen.dx(), toScreen.dy()} {}

  void paint() {
    const std::vector<int32_t> boxes = scene_.boxes.overlapping(area_);
    smooth_ = boxes.size() <= mostSmoothShapes;
    painter_.setRenderHint(QPainter::Antialiasing, smooth_);
    paintFrames();
    paintEdges();
    paintBoxes(boxes);
  }

 private:
  QPointF place(Point point) const {
    return {point.x * scale_.x + offset_.x, point.y * scale_.y + offset_.y};
  }
  QRectF place(const Rect& rect) const {
    return {place(rect.corner()),
            QSizeF(std::max(rect.width * scale_.x, 1.0), std::max(rect.height * scale_.y, 1.0))};
  }
  double extent(const Rect& rect) const { return std::max(rect.width * scale_.x, rect.height * scale_.y); }

  void paintFrames() {
    painter_.setBrush(toQt(theme_.frameFill));
    for (const int32_t id : inPaintingOrder(scene_.frames.overlapping(area_))) {
      const QRectF rect = place(scene_.frames.rect(id));
      if (std::min(rect.width(), rect.height()) < 6) continue;
      const Color border =
          highlightColor(state_.highlights().frames[id], theme_).value_or(theme_.frameBorder);
      painter_.setPen(QPen(toQt(border), 0));
      painter_.drawRect(rect.toRect());
    }
  }

  void paintEdges() {
    std::array<std::vector<QLineF>, 4> lines;  // By emphasis.
    for (const int32_t id : scene_.edges.overlapping(area_)) {
      if (extent(scene_.edges.rect(id)) < (smooth_ ? 1 : 4)) continue;
      const diagram::Curve& curve = scene_.diagram.edges[id].curve;
      std::vector<QLineF>& batch = lines[static_cast<size_t>(state_.highlights().edges[id])];
      for (size_t i = 3; i < curve.size(); i += 3) addSegment(batch, &curve[i - 3]);
    }
    const std::array colors{diagram::mixed(theme_.edge, theme_.background, 0.9),
                            diagram::mixed(theme_.edge, theme_.background, smooth_ ? 0.3 : 0.6),
                            theme_.selection, theme_.selection};
    for (size_t i = 0; i < lines.size(); ++i) {
      painter_.setPen(QPen(toQt(colors[i]), 0));
      painter_.drawLines(lines[i].data(), static_cast<int>(lines[i].size()));
    }
  }

  void addSegment(std::vector<QLineF>& batch, const Point* controls) const {
    const std::array at{place(controls[0]), place(controls[1]), place(controls[2]), place(controls[3])};
    const int steps = smooth_ ? std::clamp(static_cast<int>((at[3] - at[0]).manhattanLength() / 6), 1, 8) : 1;
    QPointF from = at[0];
    for (int step = 1; step <= steps; ++step) {
      const double t = static_cast<double>(step) / steps;
      const double u = 1 - t;
      const QPointF to =
          u * u * u * at[0] + 3 * u * u * t * at[1] + 3 * u * t * t * at[2] + t * t * t * at[3];
      batch.emplace_back(from, to);
      from = to;
    }
  }

  void paintBoxes(const std::vector<int32_t>& boxes) {
    std::vector<std::pair<int32_t, Color>> flagged;
    QRect previous;
    for (const int32_t id : boxes) {
      const Emphasis emphasis = state_.highlights().boxes[id];
      const Marks::Mark* mark = state_.boxMarks()[id];
      if (emphasis >= Emphasis::Related) {
        flagged.emplace_back(id, *highlightColor(emphasis, theme_));
      } else if (mark != nullptr && mark->health != Health::Fine) {
        flagged.emplace_back(id, healthColor(mark->health));
      }
      const QRectF rect = place(scene_.boxes.rect(id));
      const QRect pixels(rect.x(), rect.y(), rect.width(), rect.height());
      // Neighbours in the index are neighbours in the picture, and from afar many fall on one pixel.
      if (std::exchange(previous, pixels) == pixels) continue;
      Color color = boxColor(scene_.diagram.boxes[id], theme_, tintOf(state_, id));
      if (emphasis == Emphasis::Dimmed) color = diagram::mixed(color, theme_.background, dimming);
      smooth_ ? painter_.fillRect(rect, toQt(color)) : painter_.fillRect(pixels, toQt(color));
    }
    painter_.setBrush(Qt::NoBrush);
    for (const auto& [id, color] : flagged) {
      const QRectF rect = place(scene_.boxes.rect(id)).adjusted(-1, -1, 1, 1);
      if (smooth_ && rect.height() > 5) {
        painter_.setPen(QPen(toQt(color), 2));
        painter_.drawRect(rect);
      } else {
        painter_.fillRect(rect.toAlignedRect(), toQt(color));
      }
    }
  }

  QPainter& painter_;
  const GraphState& state_;
  const Scene& scene_;
  const Theme& theme_;
  Rect area_;
  Point scale_;
  Point offset_;
  bool smooth_ = true;
};

}  // namespace

void paintOverview(QPainter& painter, const GraphState& state, const Theme& theme, const Rect& area,
                   const QTransform& toScreen) {
  Overview(painter, state, theme, area, toScreen).paint();
}

std::vector<int32_t> inPaintingOrder(std::vector<int32_t> ids) {
  std::sort(ids.begin(), ids.end());
  return ids;
}

std::optional<Color> highlightColor(Emphasis emphasis, const Theme& theme) {
  if (emphasis == Emphasis::Selected) return theme.selection;
  if (emphasis == Emphasis::Related) return diagram::mixed(theme.selection, theme.background, 0.25);
  return std::nullopt;
}

const diagram::Tint* tintOf(const GraphState& state, diagram::BoxId box) {
  return state.shading() != nullptr ? &state.shading()->tints[box] : nullptr;
}

Color healthColor(Health health) {
  constexpr std::array colors{diagram::rgb(0x2f9e77), diagram::rgb(0x7d8491), diagram::rgb(0xd97a00),
                              diagram::rgb(0xe0364f)};
  return colors[static_cast<size_t>(health)];
}

}  // namespace opscope::gui
