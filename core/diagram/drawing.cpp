#include "diagram/drawing.h"

#include <array>
#include <cmath>

#include "diagram/boxes.h"

namespace opscope::diagram {
namespace {

constexpr double boxRadius = 5;
constexpr double frameRadius = 8;
constexpr double arrowLength = 6.5;
constexpr double arrowHalfWidth = 3;
constexpr double pileStep = 3;
constexpr double badgeRadius = 6.5;

constexpr Font legendFont = {11};
constexpr double legendPadding = 10;
constexpr double legendLine = 18;
constexpr double swatchSize = 12;
constexpr double legendMargin = 16;

void drawRun(Surface& surface, const TextRun& run, Point origin, Color color) {
  if (!run.text.empty()) surface.text(origin + run.at, run.text, run.font, color);
}

// Curves end along an axis. The line stops inside the arrowhead, so that the tip is sharp.
void drawArrow(Surface& surface, Curve curve, const Stroke& stroke) {
  if (curve.empty()) return;
  const Point tip = curve.back();
  const Point before = curve[curve.size() - 2];
  const Point way = std::abs(tip.x - before.x) > std::abs(tip.y - before.y) ? Point{1, 0} : Point{0, 1};
  const auto at = [&](double back, double aside) {
    return tip + Point{aside * way.y - back * way.x, aside * way.x - back * way.y};
  };
  curve.back() = at(3, 0);
  surface.curve(curve, stroke);
  const std::array corners = {tip, at(arrowLength, arrowHalfWidth), at(arrowLength, -arrowHalfWidth)};
  surface.polygon(corners, stroke.color);
}

void fillRect(Surface& surface, const Rect& rect, Color color) {
  surface.roundedRect(rect, 0, 0, color, std::nullopt);
}

void drawOpenMark(Surface& surface, Point middle, Color color) {
  fillRect(surface, {middle.x - 4, middle.y - 0.75, 8, 1.5}, color);
  fillRect(surface, {middle.x - 0.75, middle.y - 4, 1.5, 8}, color);
}

void drawWarning(Surface& surface, Point middle, const Theme& theme) {
  const Rect badge = Rect{middle.x, middle.y, 0, 0}.grown(badgeRadius);
  surface.roundedRect(badge, badgeRadius, badgeRadius, theme.warning, Stroke{theme.background});
  fillRect(surface, {middle.x - 0.8, middle.y - 4, 1.6, 5}, theme.background);
  fillRect(surface, {middle.x - 0.8, middle.y + 2.2, 1.6, 1.6}, theme.background);
}

// Under an overlay, colour means the overlay's value alone.
Color headerColor(Category category, const Theme& theme, const Tint* tint) {
  if (tint == nullptr || category == Category::Terminal) return theme.header(category);
  return tint->color ? shownColor(*tint->color, tint->adapts, theme) : theme.header(Category::Aside);
}

void drawRow(Surface& surface, const Box& box, const Row& row, const Theme& theme, const Tint* tint) {
  Color text = theme.text;
  if (row.header) {
    const Color fill = headerColor(*row.header, theme, tint);
    const bool last = &row == &box.rows.back();
    text = textColorOn(fill);
    if (box.rows.size() > 1) {
      surface.roundedRect({box.rect.x, box.rect.y + row.top, box.rect.width, row.height},
                          row.top == 0 ? boxRadius : 0, last ? boxRadius : 0, fill, std::nullopt);
    }
  }
  for (const TextRun& run : row.runs)
    drawRun(surface, run, box.rect.corner(), run.faint ? theme.faintText : text);
  if (row.runs.empty() && tint != nullptr) {
    const Point at = {boxPadding, baselineIn(row.top, row.height, noteFont)};
    drawRun(surface, {elided(tint->text, noteFont, box.rect.width - 2 * boxPadding), at, noteFont},
            box.rect.corner(), text);
  }
}

}  // namespace

void drawFrame(Surface& surface, const Frame& frame, const Theme& theme, std::optional<Color> highlight) {
  const Color fill = frame.depth % 2 == 0 ? theme.frameFill : mixed(theme.frameFill, theme.background, 0.8);
  surface.roundedRect(frame.rect, frameRadius, frameRadius, fill,
                      Stroke{highlight.value_or(theme.frameBorder), highlight ? 2.0 : 1.0});
  drawRun(surface, frame.title, {}, highlight.value_or(theme.faintText));
}

void drawEdge(Surface& surface, const Edge& edge, const Theme& theme, std::optional<Color> highlight) {
  const Color color = edge.isControl() ? mixed(theme.edge, theme.background, 0.45) : theme.edge;
  drawArrow(surface, edge.curve, {highlight.value_or(color), highlight ? 2.0 : 1.0, edge.isControl()});
  drawRun(surface, edge.label, {}, highlight.value_or(theme.faintText));
}

void drawStub(Surface& surface, const Stub& stub, const Theme& theme, std::optional<Color> highlight) {
  drawArrow(surface, stub.curve, {highlight.value_or(theme.edge), highlight ? 2.0 : 1.0});
  const double radius = stub.rect.height / 2;
  surface.roundedRect(stub.rect, radius, radius, theme.background,
                      Stroke{highlight.value_or(theme.boxBorder), 1, true});
  drawRun(surface, stub.label, {}, highlight.value_or(theme.faintText));
}

void drawBox(Surface& surface, const Box& box, const Theme& theme, const Tint* tint,
             std::optional<Color> highlight) {
  const Color header = boxColor(box, theme, tint);
  const bool pale = box.category == Category::Terminal || box.category == Category::Constant ||
                    box.category == Category::Aside || tint != nullptr;
  const Stroke border = {highlight.value_or(pale ? theme.boxBorder : header), highlight ? 2.5 : 1};
  const double radius =
      box.category == Category::Terminal && box.rows.size() == 1 ? box.rect.height / 2 : boxRadius;
  for (int sheet = box.stacked ? 2 : 0; sheet > 0; --sheet) {
    surface.roundedRect(box.rect.moved({sheet * pileStep, sheet * pileStep}), radius, radius, theme.boxFill,
                        Stroke{border.color});
  }
  const Color body = tint != nullptr && tint->color ? mixed(theme.boxFill, header, 0.1) : theme.boxFill;
  surface.roundedRect(box.rect, radius, radius, box.rows.size() == 1 ? header : body, border);
  for (const Row& row : box.rows) drawRow(surface, box, row, theme, tint);
  // Headers cover the inner half of the border.
  if (highlight) surface.roundedRect(box.rect, radius, radius, std::nullopt, border);
  if (box.group != noId)
    drawOpenMark(surface, {box.rect.right() - 11, box.rect.y + box.rows.front().height / 2},
                 textColorOn(header));
  if (!box.refusal.empty()) drawWarning(surface, {box.rect.right(), box.rect.y}, theme);
}

Color boxColor(const Box& box, const Theme& theme, const Tint* tint) {
  return headerColor(box.category, theme, tint);
}

Rect boundsOf(const TextRun& run) {
  return {run.at.x, run.at.y - 0.85 * run.font.size, textWidth(run.text, run.font), 1.05 * run.font.size};
}

Rect legendBounds(const Legend& legend) {
  double width = textWidth(legend.title, frameFont);
  for (const Legend::Swatch& swatch : legend.swatches)
    width = std::max(width, swatchSize + 6 + textWidth(swatch.text, legendFont));
  return {0, 0, std::ceil(width) + 2 * legendPadding,
          legendLine * static_cast<double>(legend.swatches.size() + 1) + legendPadding};
}

void drawLegend(Surface& surface, const Legend& legend, Point corner, const Theme& theme) {
  surface.roundedRect(legendBounds(legend).moved(corner), boxRadius, boxRadius, theme.boxFill,
                      Stroke{theme.frameBorder});
  const double left = corner.x + legendPadding;
  double top = corner.y + legendPadding / 2;
  surface.text({left, baselineIn(top, legendLine, frameFont)}, legend.title, frameFont, theme.text);
  for (const Legend::Swatch& swatch : legend.swatches) {
    top += legendLine;
    surface.roundedRect({left, top + (legendLine - swatchSize) / 2, swatchSize, swatchSize}, 2, 2,
                        shownColor(swatch.color, swatch.adapts, theme), std::nullopt);
    surface.text({left + swatchSize + 6, baselineIn(top, legendLine, legendFont)}, swatch.text, legendFont,
                 theme.text);
  }
}

Rect Picture::bounds() const {
  if (shading == nullptr) return diagram.bounds;
  const Rect legend = legendBounds(shading->legend);
  return {0, 0, diagram.bounds.width + legend.width + legendMargin,
          std::max(diagram.bounds.height, legend.height + 2 * legendMargin)};
}

void Picture::draw(Surface& surface) const {
  fillRect(surface, bounds(), theme.background);
  const auto drawEach = [&](Element element, size_t count, const auto& drawOne) {
    for (size_t i = 0; i < count; ++i) {
      surface.beginElement(element, i);
      drawOne(i);
      surface.endElement();
    }
  };
  drawEach(Element::Frame, diagram.frames.size(),
           [&](size_t i) { drawFrame(surface, diagram.frames[i], theme); });
  drawEach(Element::Edge, diagram.edges.size(),
           [&](size_t i) { drawEdge(surface, diagram.edges[i], theme); });
  drawEach(Element::Stub, diagram.stubs.size(),
           [&](size_t i) { drawStub(surface, diagram.stubs[i], theme); });
  drawEach(Element::Box, diagram.boxes.size(), [&](size_t i) {
    drawBox(surface, diagram.boxes[i], theme, shading != nullptr ? &shading->tints[i] : nullptr);
  });
  if (drawOver) drawOver(surface);
  if (shading != nullptr) drawLegend(surface, shading->legend, {diagram.bounds.width, legendMargin}, theme);
}

}  // namespace opscope::diagram
