#include "window/graph/scene_painter.h"

#include <QPainter>
#include <cmath>

#include "window/graph/overview_painter.h"

namespace opscope::gui {

using diagram::Color;
using diagram::Point;
using diagram::Rect;
using diagram::Theme;
using paint::toQt;

namespace {

constexpr double smallestDetailedScale = 0.33;  // Below it no text can be read.

std::string_view healthWord(const Marks::Mark& mark) {
  if (mark.health == Health::NotFinite) return mark.summary.statistics.nan > 0 ? "NaN" : "Inf";
  return mark.health == Health::Dead ? "zero" : "huge";
}

// In the box's last row if that has room; else beside the box, or on its corner if all places there are
// taken.
Rect placeOfMark(const Scene& scene, const diagram::Box& box) {
  const Rect beside{box.rect.right() + 2, box.rect.bottom() - 18, 28, 16};
  const Rect inside = beside.moved({-beside.width - 5, 0});
  const auto isInTheWay = [&](const diagram::Row& row) {
    return std::any_of(row.runs.begin(), row.runs.end(), [&](const diagram::TextRun& run) {
      return diagram::boundsOf(run).moved(box.rect.corner()).overlaps(inside);
    });
  };
  const diagram::Row& last = box.rows.back();
  if (!last.header && !last.runs.empty() && std::none_of(box.rows.begin(), box.rows.end(), isInTheWay))
    return inside;
  const Rect onCorner = inside.moved({10, 13});
  for (const Rect& place : {beside, beside.moved({-box.rect.width - beside.width - 4, 0}),
                            beside.moved({0, 18 - box.rect.height})}) {
    const auto hasLabelThere = [&](int32_t edge) {
      const diagram::TextRun& label = scene.diagram.edges[edge].label;
      return !label.text.empty() && diagram::boundsOf(label).overlaps(place);
    };
    if (scene.boxes.overlapping(place).empty() && scene.stubs.overlapping(place).empty() &&
        std::ranges::none_of(scene.edges.overlapping(place), hasLabelThere))
      return place;
  }
  return onCorner;
}

void drawTag(diagram::Surface& surface, const Rect& tag, std::string_view word, Color color) {
  const diagram::Font font{9, true};
  surface.roundedRect(tag, 3, 3, color, {});
  surface.text({tag.center().x - diagram::textWidth(word, font) / 2, tag.y + 11}, word, font,
               diagram::rgb(0xffffff));
}

// A histogram, or a word where something is wrong.
void drawMark(diagram::Surface& surface, const Rect& tag, const Marks::Mark& mark, const Theme& theme) {
  const Color color = healthColor(mark.health);
  if (mark.health != Health::Fine) {
    return drawTag(surface, tag, healthWord(mark), color);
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
  for (const int32_t id : inPaintingOrder(scene.frames.overlapping(area))) {
    drawFrame(surface, diagram.frames[id], theme, prepare(highlights.frames[id], Hit::Kind::FrameTitle, id));
    const Point sign = signOf(diagram.frames[id].rect).center();
    surface.roundedRect({sign.x - 4, sign.y - 0.75, 8, 1.5}, 0, 0, theme.faintText, {});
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
  const std::vector<int32_t> boxes = inPaintingOrder(scene.boxes.overlapping(area));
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
      drawMark(surface, placeOfMark(scene, diagram.boxes[id]), *mark, theme);
  }
  surface.fade({}, 0);
  if (const diagram::BoxId failed = state.failedNode() ? scene.boxOf(*state.failedNode()) : noId;
      failed != noId) {
    const Rect& box = diagram.boxes[failed].rect;
    surface.roundedRect(box.grown(1), 6, 6, {}, diagram::Stroke{healthColor(Health::NotFinite), 2.5});
    drawTag(surface, {box.right() - 30, box.y - 14, 36, 16}, "failed", healthColor(Health::NotFinite));
  }
}

// From afar, the names of the large groups say where one is. They keep their size on the screen.
void paintLandmarks(paint::PainterSurface& surface, const GraphState& state, const Theme& theme) {
  const Camera& camera = state.camera();
  const diagram::Font font{11, true};
  std::vector<Rect> taken;
  for (const int32_t id : inPaintingOrder(state.scene()->frames.overlapping(camera.visible()))) {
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

void drawMarks(diagram::Surface& surface, const Scene& scene, const Marks& marks, const Theme& theme) {
  const std::vector<const Marks::Mark*> byBox = marks.byBox(scene);
  for (size_t id = 0; id < byBox.size(); ++id) {
    if (byBox[id] != nullptr)
      drawMark(surface, placeOfMark(scene, scene.diagram.boxes[id]), *byBox[id], theme);
  }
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
}

}  // namespace opscope::gui
