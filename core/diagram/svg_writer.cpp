#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "diagram/writers.h"

namespace opscope::diagram {
namespace {

constexpr size_t longestTitleLine = 300;

// What shows on hover.
std::vector<std::string> titleLines(const Picture& picture, Element element, size_t index) {
  const Diagram& diagram = picture.diagram;
  if (element == Element::Frame) {
    const Group& group = diagram.tree->groups[diagram.frames[index].group];
    return {group.key, group.heading()};
  }
  if (element == Element::Box) {
    const Box& box = diagram.boxes[index];
    return {diagram.nameOf(static_cast<BoxId>(index)), box.title, box.refusal,
            picture.shading != nullptr ? picture.shading->tints[index].text : ""};
  }
  const Edge& edge = diagram.edges[element == Element::Edge ? index : diagram.stubs[index].edges.front()];
  if (edge.tensor) return {qualifiedName(*diagram.tree->model, *edge.tensor), edge.type};
  return {diagram.nameOf(edge.to), "waits for " + diagram.nameOf(edge.from)};
}

// Attributes are written out on each element, since not every program that imports SVG reads style sheets.
class SvgSurface final : public Surface {
 public:
  explicit SvgSurface(const Picture& picture) : picture_(picture) {
    const Rect bounds = picture.bounds();
    put("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"",
        bounds.width, "\" height=\"", bounds.height, "\" viewBox=\"0 0 ", Point{bounds.width, bounds.height},
        "\" font-family=\"", fontFamilies,
        "\" fill=\"none\" text-rendering=\"geometricPrecision\" xml:space=\"preserve\">\n");
  }

  std::string finish() { return std::move(out_ += "</svg>\n"); }

  void roundedRect(const Rect& rect, double top, double bottom, std::optional<Color> fill,
                   std::optional<Stroke> stroke) override {
    if (top == bottom) {
      put("<rect x=\"", rect.x, "\" y=\"", rect.y, "\" width=\"", rect.width, "\" height=\"", rect.height,
          "\"");
      if (top > 0) put(" rx=\"", top, "\"");
    } else {
      put("<path d=\"M", Point{rect.x, rect.y + top});
      corner(top, {top, -top});
      put("H", rect.right() - top);
      corner(top, {top, top});
      put("V", rect.bottom() - bottom);
      corner(bottom, {-bottom, bottom});
      put("H", rect.x + bottom);
      corner(bottom, {-bottom, -bottom});
      put("Z\"");
    }
    endShape(fill, stroke);
  }

  void curve(const Curve& curve, const Stroke& stroke) override {
    put("<path d=\"M", curve.front());
    for (size_t i = 1; i + 2 < curve.size(); i += 3) {
      const Point start = curve[i - 1];
      const Point end = curve[i + 2];
      if ((start.x == end.x && curve[i].x == end.x) || (start.y == end.y && curve[i].y == end.y)) {
        put("L", end);
      } else {
        put("C", curve[i], " ", curve[i + 1], " ", end);
      }
    }
    put("\"");
    endShape(std::nullopt, stroke);
  }

  void polygon(std::span<const Point> corners, Color fill) override {
    put("<path d=\"");
    for (const Point& point : corners) put(&point == corners.data() ? "M" : "L", point);
    put("Z\"");
    endShape(fill, std::nullopt);
  }

  void text(Point at, std::string_view text, Font font, Color color) override {
    put("<text x=\"", at.x, "\" y=\"", at.y, "\" font-size=\"", font.size,
        font.bold ? "\" font-weight=\"bold" : "", "\" fill=\"", color.hex(), "\">");
    putEscaped(text);
    put("</text>\n");
  }

  // Ids are numbered, since a model's names may repeat or hold anything.
  void beginElement(Element element, size_t index) override {
    constexpr std::array<std::string_view, 4> kinds = {"frame", "edge", "stub", "box"};
    put("<g id=\"", kinds[static_cast<size_t>(element)], "-", std::to_string(index), "\"><title>");
    std::string_view previous;
    for (const std::string& line : titleLines(picture_, element, index)) {
      if (line.empty() || line == previous) continue;
      if (!previous.empty()) put("\n");
      putEscaped(printable(line, longestTitleLine));
      previous = line;
    }
    put("</title>\n");
  }

  void endElement() override { put("</g>\n"); }

 private:
  void putEscaped(std::string_view text) {
    for (size_t end = 0; (end = text.find_first_of("&<>")) != std::string_view::npos;
         text.remove_prefix(end + 1))
      put(text.substr(0, end), text[end] == '&' ? "&amp;" : text[end] == '<' ? "&lt;" : "&gt;");
    put(text);
  }

  template <class... Parts>
  void put(const Parts&... parts) {
    (write(parts), ...);
  }

  void write(std::string_view text) { out_ += text; }
  void write(Point point) { put(point.x, " ", point.y); }

  // To a tenth of a pixel.
  void write(double number) {
    const long long tenths = std::llround(std::abs(number) * 10);
    std::array<char, 24> digits;
    if (number < 0 && tenths > 0) out_ += '-';
    out_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), tenths / 10).ptr);
    if (tenths % 10 != 0) out_.append({'.', static_cast<char>('0' + tenths % 10)});
  }

  void corner(double radius, Point by) {
    if (radius > 0) put("a", Point{radius, radius}, " 0 0 1 ", by);
  }

  void endShape(std::optional<Color> fill, std::optional<Stroke> stroke) {
    if (fill) put(" fill=\"", fill->hex(), "\"");
    if (stroke) put(" stroke=\"", stroke->color.hex(), "\"");
    if (stroke && stroke->width != 1) put(" stroke-width=\"", stroke->width, "\"");
    if (stroke && stroke->dashed) put(" stroke-dasharray=\"4 3\"");
    put("/>\n");
  }

  const Picture& picture_;
  std::string out_;
};

}  // namespace

std::string toSvg(const Picture& picture) {
  SvgSurface surface(picture);
  picture.draw(surface);
  return surface.finish();
}

}  // namespace opscope::diagram
