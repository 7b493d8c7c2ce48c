#include "analysis/report/html_page.h"

#include <algorithm>
#include <cmath>

#include "analysis/nan/element_trace.h"
#include "analysis/tensor_pictures.h"
#include "base/error.h"
#include "base/text.h"
#include "tensor/statistics.h"

#include "tensor/flat_index.h"

namespace opscope {
namespace {

constexpr std::string_view pageStart = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 14px/1.45 sans-serif; color: #1f242b; background: #fff; max-width: 1200px; margin: 24px auto; padding: 0 16px }
h1 { font-size: 20px } h2 { font-size: 16px; margin-top: 28px }
h1, li, p, figcaption { overflow-wrap: anywhere }
.verdict { border-left: 4px solid #2e7d46; background: #f5f7f9; padding: 2px 16px }
.alarming { border-color: #a31621 } .notes, figcaption { color: #5b6572 }
.row { display: flex; gap: 16px; align-items: start } figure { margin: 0; flex: 1; min-width: 0 }
.scroll { overflow: auto; max-height: 560px; border: 1px solid #dde1e6; scroll-snap-type: both proximity }
.plane { width: 100%; height: 200px; background: #f5f7f9 } .bars { width: 100% }
table { border-collapse: collapse; width: 100% } th { position: sticky; top: 0; background: #f5f7f9 }
td, th { text-align: left; padding: 2px 8px; white-space: nowrap } .marked { background: #fbe3e4 }
</style>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : printable(text, 2000)) {
    html += letter == '&'   ? "&amp;"
            : letter == '<' ? "&lt;"
            : letter == '>' ? "&gt;"
                            : std::string(1, letter);
  }
  return html;
}

int64_t mostSuspectIn(const Tensor& tensor) {
  int64_t worst = 0;
  for (int64_t i = 1; i < tensor.size(); ++i)
    worst = isMoreSuspect(tensor.at(i), tensor.at(worst)) ? i : worst;
  return worst;
}

// Where several elements share a cell, the most suspect one shows.
std::string planeAsSvg(const Tensor& tensor, int64_t through, const ColourScale& scale, std::string& where) {
  constexpr int64_t mostCells = 64;
  const Ints& shape = tensor.shape();
  const PlaneAxes plane = likelyPlane(shape);
  const Ints index = unflatten(shape, through);
  const auto sizeOf = [&](int axis) { return axis < 0 ? 1 : shape[axis]; };
  const auto strideOf = [&](int axis) {
    return axis < 0 ? 0 : product(Ints(shape.begin() + axis + 1, shape.end()));
  };
  std::vector<std::string> positions;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const bool isInPlane = axis == plane.rows || axis == plane.columns;
    positions.push_back(isInPlane ? ":" : std::to_string(index[axis]));
    if (isInPlane) through -= index[axis] * strideOf(axis);
  }
  where = "[" + joined(positions, ", ") + "]";
  const int64_t rows = sizeOf(plane.rows), columns = sizeOf(plane.columns);
  const int64_t down = std::min(rows, mostCells),
                across = std::min(columns, mostCells * mostCells / down / 2);
  const int64_t rowStride = strideOf(plane.rows), columnStride = strideOf(plane.columns);
  std::vector<double> cells(down * across);
  for (int64_t i = 0; i < rows * columns; ++i) {
    const double value = tensor.at(through + i / columns * rowStride + i % columns * columnStride);
    double& cell = cells[i / columns * down / rows * across + i % columns * across / columns];
    if (isMoreSuspect(value, cell)) cell = value;
  }
  std::string svg = fmt::format(
      R"(<svg class="plane" viewBox="0 0 {} {}" preserveAspectRatio="none" shape-rendering="crispEdges">)",
      across, down);
  for (int64_t i = 0; i < std::ssize(cells); ++i)
    svg += fmt::format(R"(<path d="M{} {}h1v1h-1" fill="{}"/>)", i % across, i / across,
                       scale.colour(cells[i]).hex());
  return svg + "</svg>";
}

}  // namespace

HtmlPage::HtmlPage(const std::string& title)
    : html_(
          fmt::format("{0}<title>{1}</title>\n</head>\n<body>\n<h1>{1}</h1>\n", pageStart, escaped(title))) {}

void HtmlPage::heading(const std::string& text) { html_ += fmt::format("<h2>{}</h2>\n", escaped(text)); }

void HtmlPage::findings(const std::vector<Finding>& findings, bool isAlarming) {
  html_ += fmt::format("<div class=\"verdict{}\">\n", isAlarming ? " alarming" : "");
  for (const Finding& finding : findings) {
    html_ += fmt::format("<p><{0}>{1}</{0}></p>\n<ul>", &finding == findings.data() ? "b" : "span",
                         escaped(finding.headline.text));
    for (const Statement& detail : finding.details)
      html_ += fmt::format("<li{}>{}</li>", detail.isConnective ? " style=\"list-style: none\"" : "",
                           escaped(detail.text));
    html_ += "</ul>\n";
  }
  html_ += "</div>\n";
}

void HtmlPage::notes(const std::vector<std::string>& lines) {
  html_ += "<ul class=\"notes\">";
  for (const std::string& line : lines) html_ += fmt::format("<li>{}</li>", escaped(line));
  html_ += "</ul>\n";
}

void HtmlPage::graphs(const std::vector<std::pair<std::string, std::string>>& captionedSvgs) {
  html_ += "<div class=\"row\">";
  for (const auto& [caption, svg] : captionedSvgs) {
    html_ += fmt::format("<figure><figcaption>{}</figcaption><div class=\"scroll\">{}</div></figure>\n",
                         escaped(caption), svg.substr(svg.find("<svg")));
  }
  html_ += "</div>\n";
}

void HtmlPage::bars(const std::vector<Bar>& bars) {
  constexpr double width = 1100, height = 140, left = 50;
  constexpr size_t mostBars = 1100;
  double lowest = HUGE_VAL, highest = -HUGE_VAL;
  for (const Bar& bar : bars) {
    if (!std::isfinite(bar.value) || bar.value <= 0) continue;
    lowest = std::min(lowest, std::ceil(std::log10(bar.value)) - 1);
    highest = std::max(highest, std::floor(std::log10(bar.value)) + 1);
  }
  if (lowest > highest) lowest = 0, highest = 1;
  html_ += fmt::format(R"(<svg class="bars" viewBox="0 -10 {} {}" font-size="11" fill="#5b6572">)",
                       left + width, height + 20);
  for (const double power : {lowest, highest})
    html_ += fmt::format(R"(<text y="{}">1e{}</text>)", power == lowest ? height : 4, power);
  const size_t count = std::min(bars.size(), mostBars);
  for (size_t i = 0; i < count; ++i) {
    const Bar& bar =
        *std::max_element(bars.data() + i * bars.size() / count, bars.data() + (i + 1) * bars.size() / count,
                          [](const Bar& a, const Bar& b) {
                            return a.isMarked != b.isMarked ? b.isMarked : isMoreSuspect(b.value, a.value);
                          });
    const double share =
        std::isfinite(bar.value) ? std::max((std::log10(bar.value) - lowest) / (highest - lowest), 0.01) : 1;
    const double pitch = width / static_cast<double>(count);
    html_ += fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"><title>{}: {:.3g}</title></rect>)",
        left + pitch * static_cast<double>(i), height * (1 - share), std::max(pitch * 0.85, 1.0),
        height * share,
        bar.isMarked               ? "#a31621"
        : std::isfinite(bar.value) ? "#5b9bd0"
                                   : nanColour.hex(),
        escaped(bar.name), bar.value);
  }
  html_ += "</svg>\n";
}

void HtmlPage::table(const std::vector<std::vector<std::string>>& rows, std::optional<size_t> markedRow) {
  html_ += "<div class=\"scroll\"><table>\n";
  for (size_t i = 0; i < rows.size(); ++i) {
    html_ += i == markedRow ? "<tr class=\"marked\">" : "<tr>";
    for (const std::string& cell : rows[i])
      html_ += fmt::format("<{0}>{1}</{0}>", i == 0 ? "th" : "td", escaped(cell));
    html_ += "</tr>\n";
  }
  html_ += "</table></div>\n";
}

void HtmlPage::pictures(const std::vector<Picture>& pictures) {
  html_ += "<div class=\"row\">";
  for (const auto& [caption, values] : pictures) {
    if (!isReal(values.dtype()) || values.size() == 0) continue;
    const Tensor& leading = pictures.back().values;
    const Statistics figures = computeStatistics(values);
    std::string where;
    const std::string svg = planeAsSvg(
        values,
        mostSuspectIn(leading.shape() == values.shape() && isReal(leading.dtype()) ? leading : values),
        {figures.min, figures.max}, where);
    html_ += fmt::format(
        "<figure>{}<figcaption>{} at {}<br>{}, from {:.4g} to {:.4g}; {} NaN (magenta), {} Inf "
        "(green)</figcaption></figure>\n",
        svg, escaped(caption), where, values.type().toString(), figures.min, figures.max, figures.nan,
        figures.inf);
  }
  html_ += "</div>\n";
}

}  // namespace opscope
