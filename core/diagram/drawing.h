#pragma once

#include <functional>
#include <span>

#include "diagram/overlay.h"

// How a diagram looks. The canvas and every exporter implement Surface, and so draw alike.
namespace opscope::diagram {

struct Stroke {
  Color color;
  double width = 1;
  bool dashed = false;  // Dashes of 4 pixels, 3 apart.
};

enum class Element : uint8_t { Frame, Edge, Stub, Box };

class Surface {
 public:
  virtual ~Surface() = default;

  // The two top corners have one radius, and the two bottom corners another.
  virtual void roundedRect(const Rect& rect, double topRadius, double bottomRadius, std::optional<Color> fill,
                           std::optional<Stroke> stroke) = 0;
  virtual void curve(const Curve& curve, const Stroke& stroke) = 0;
  virtual void polygon(std::span<const Point> corners, Color fill) = 0;
  // In one of `fontFamilies`; `at` is the start of the baseline.
  virtual void text(Point at, std::string_view text, Font font, Color color) = 0;

  // Around the shapes of the diagram's frame, edge, stub or box of that index.
  virtual void beginElement(Element /*element*/, size_t /*index*/) {}
  virtual void endElement() {}
};

// How far a box's marks, or an edge's arrowhead, may reach outside its rectangle or curve.
inline constexpr double overhang = 7;

// `highlight` is the colour for something selected. `tint` is null without an overlay.
void drawFrame(Surface& surface, const Frame& frame, const Theme& theme, std::optional<Color> highlight = {});
void drawEdge(Surface& surface, const Edge& edge, const Theme& theme, std::optional<Color> highlight = {});
void drawStub(Surface& surface, const Stub& stub, const Theme& theme, std::optional<Color> highlight = {});
void drawBox(Surface& surface, const Box& box, const Theme& theme, const Tint* tint = nullptr,
             std::optional<Color> highlight = {});

// The one colour of a box that is too small to draw in full.
Color boxColor(const Box& box, const Theme& theme, const Tint* tint = nullptr);
Rect boundsOf(const TextRun& run);

Rect legendBounds(const Legend& legend);  // At the origin.
void drawLegend(Surface& surface, const Legend& legend, Point corner, const Theme& theme);

// All that an exporter needs.
struct Picture {
  const Diagram& diagram;
  const Theme& theme;
  const Shading* shading = nullptr;
  std::function<void(Surface&)> drawOver = nullptr;  // Over the boxes.

  Rect bounds() const;                // At the origin, with room for the legend.
  void draw(Surface& surface) const;  // The background, frames, edges, stubs, boxes, then the legend.
};

}  // namespace opscope::diagram
