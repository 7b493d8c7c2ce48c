#include "gui/widgets/scene_painter.h"

#include <QPainter>
#include <cmath>

namespace opscope::gui {

using diagram::Color;
using diagram::Point;
using diagram::Rect;
using diagram::Theme;
using paint::toQt;

namespace {

constexpr double smallestDetailedScale = 0.33;  // Below it no text can be read.
constexpr size_t mostSmoothShapes = 3000;       // Past it, antialiasing costs frames and shows nothing.
constexpr double dimming = 0.82;

std::vector<int32_t> sorted(std::vector<int32_t> ids) {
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

std::string_view healthWord(const Marks::Mark& mark) {
  if (mark.health == Health::NotFinite) return mark.summary.statistics.nan > 0 ? "NaN" : "Inf";
  return mark.health == Health::Dead ? "zero" : "huge";
}

// In the box's last row if that has room, where it covers no neighbour; else beside the box.
Rect placeOfMark(const diagram::Box& box) {
  const Rect beside{box.rect.right() + 2, box.rect.bottom() - 18, 28, 16};
  const Rect inside = beside.moved({-beside.width - 5, 0});
  const auto isInTheWay = [&](const diagram::Row& row) {
    return std::any_of(row.runs.begin(), row.runs.end(), [&](const diagram::TextRun& run) {
      return diagram::boundsOf(run).moved(box.rect.corner()).overlaps(inside);
    });
  };
  const diagram::Row& last = box.rows.back();
  return last.header || last.runs.empty() || std::any_of(box.rows.begin(), box.rows.end(), isInTheWay)
             ? beside
             : inside;
}

// A histogram, or a word where something is wrong.
void drawMark(diagram::Surface& surface, const Rect& tag, const Marks::Mark& mark, const Theme& theme) {
  const Color color = healthColor(mark.health);
  if (mark.health != Health::Fine) {
    const diagram::Font font{9, true};
    surface.roundedRect(tag, 3, 3, color, {});
    surface.text({tag.center().x - diagram::textWidth(healthWord(mark), font) / 2, tag.y + 11},
                 healthWord(mark), font, diagram::rgb(0xffffff));
    return;
  }
  surface.roundedRect(tag, 3, 3, diagram::mixed(color, theme.background, 0.85), {});
  const std::vector<int64_t>& bins = mark.summary.histogram;
  if (bins.empty()) return;
  const Rect plot = tag.grown(-2);
  const auto tallest = static_cast<double>(std::max<int64_t>(*std::max_element(bins.begin(), bins.end()), 1));
  const double width = plot.width / static_cast<double>(bins.size());
  std::vector<Point> corners{{plot.x, plot.bottom()}};
  for (size_t i = 0; i < bins.size(); ++i) {
    // On a root scale, a spike at zero leaves the rest visible.
    const double top = plot.bottom() - plot.height * std::sqrt(static_cast<double>(bins[i]) / tallest);
    corners.push_back({corners.back().x, top});
    corners.push_back({corners.back().x + width, top});
  }
  corners.push_back({plot.right(), plot.bottom()});
  surface.polygon(corners, color);
}

void paintDetail(paint::PainterSurface& surface, const GraphState& state, const Theme& theme,
                 const Hit& hovered) {
  const Scene& scene = *state.scene();
  const diagram::Diagram& diagram = scene.diagram;
  const Highlights& highlights = state.highlights();
  const Rect area = state.camera().visible().grown(30);  // Marks reach outside their boxes.
  const auto prepare = [&](Emphasis emphasis, Hit::Kind kind, int32_t id) {
    if (hovered.kind == kind && hovered.index == id) emphasis = std::max(emphasis, Emphasis::Related);
    surface.fade(theme.background, emphasis == Emphasis::Dimmed ? dimming : 0);
    return highlightColor(emphasis, theme);
  };
  for (const int32_t id : sorted(scene.frames.overlapping(area))) {
    drawFrame(surface, diagram.frames[id], theme, prepare(highlights.frames[id], Hit::Kind::FrameTitle, id));
  }
  std::vector<int32_t> edges = scene.edges.overlapping(area);
  std::sort(edges.begin(), edges.end(), [&](int32_t a, int32_t b) {
    return std::pair(highlights.edges[a], a) < std::pair(highlights.edges[b], b);
  });
  for (const int32_t id : edges) {
    drawEdge(surface, diagram.edges[id], theme, prepare(highlights.edges[id], Hit::Kind::Edge, id));
  }
  for (const int32_t id : scene.stubs.overlapping(area)) {
    drawStub(surface, diagram.stubs[id], theme,
             prepare(highlights.ofStub(diagram.stubs[id]), Hit::Kind::Stub, id));
  }
  const std::vector<int32_t> boxes = sorted(scene.boxes.overlapping(area));
  for (const int32_t id : boxes) {
    if (highlights.boxes[id] == Emphasis::Selected) {
      surface.fade(theme.background, 0.6);
      surface.roundedRect(diagram.boxes[id].rect.grown(3), 8, 8, {}, diagram::Stroke{theme.selection, 3});
    }
    drawBox(surface, diagram.boxes[id], theme, tintOf(state, id),
            prepare(highlights.boxes[id], Hit::Kind::Box, id));
  }
  for (const int32_t id : boxes) {
    prepare(highlights.boxes[id], Hit::Kind::Box, id);
    if (const Marks::Mark* mark = state.boxMarks()[id])
      drawMark(surface, placeOfMark(diagram.boxes[id]), *mark, theme);
  }
  surface.fade({}, 0);
}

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
    for (const int32_t id : sorted(scene_.frames.overlapping(area_))) {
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

// From afar, the names of the large groups say where one is. They keep their size on the screen.
void paintLandmarks(paint::PainterSurface& surface, const GraphState& state, const Theme& theme) {
  const Camera& camera = state.camera();
  const diagram::Font font{11, true};
  std::vector<Rect> taken;
  for (const int32_t id : sorted(state.scene()->frames.overlapping(camera.visible()))) {
    const diagram::Frame& frame = state.scene()->diagram.frames[id];
    const double width = frame.rect.width * camera.scale;
    if (width < 48 || frame.rect.height * camera.scale < 36) continue;
    const std::string title = diagram::elided(frame.title.text, font, width - 8);
    const Point corner = camera.toScreen(frame.rect.corner());
    const Rect plate{corner.x + 1, corner.y + 1, diagram::textWidth(title, font) + 6, 16};
    if (std::any_of(taken.begin(), taken.end(), [&](const Rect& other) { return other.overlaps(plate); }))
      continue;
    taken.push_back(plate);
    surface.roundedRect(plate, 2, 2, theme.frameFill, {});
    surface.text({plate.x + 3, plate.y + 12}, title, font, theme.faintText);
  }
}

}  // namespace

void paintOverview(QPainter& painter, const GraphState& state, const Theme& theme, const Rect& area,
                   const QTransform& toScreen) {
  Overview(painter, state, theme, area, toScreen).paint();
}

void paintScene(QPainter& painter, paint::GlyphCache& glyphs, const GraphState& state, const Theme& theme,
                const Hit& hovered) {
  const Camera& camera = state.camera();
  // Whole pixels keep lines and text crisp at actual size.
  const QTransform toScreen(camera.scale, 0, 0, camera.scale, std::round(-camera.origin.x * camera.scale),
                            std::round(-camera.origin.y * camera.scale));
  const bool detailed = camera.scale >= smallestDetailedScale;
  if (!detailed) paintOverview(painter, state, theme, camera.visible(), toScreen);
  paint::PainterSurface surface(painter, glyphs);
  if (detailed) {
    painter.setTransform(toScreen);
    paintDetail(surface, state, theme, hovered);
    painter.resetTransform();
  } else {
    paintLandmarks(surface, state, theme);
  }
  if (state.marks().fromGeneratedInputs()) {
    constexpr std::string_view note = "Marks are from generated input";
    const diagram::Font font{11};
    surface.roundedRect({10, 10, diagram::textWidth(note, font) + 16, 22}, 5, 5, theme.boxFill,
                        diagram::Stroke{theme.frameBorder});
    surface.text({18, 25}, note, font, theme.faintText);
  }
  if (const ShadingPtr& shading = state.shading()) {
    drawLegend(surface, shading->legend, {12, camera.height - 12 - legendBounds(shading->legend).height},
               theme);
  }
}

}  // namespace opscope::gui
