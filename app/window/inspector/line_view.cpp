#include "window/inspector/line_view.h"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>

#include "paint/painter_surface.h"

namespace opscope::gui {

LinePlot plotLine(const DeviceTensor& tensor, const Slice& slice, const Task& task) {
  constexpr int64_t mostPoints = 2048;
  const int64_t count = tensor.size() > 0 && isReal(tensor.dtype()) ? slice.columns() : 0;
  LinePlot plot{std::vector<LinePlot::Point>(std::min(count, mostPoints)), slice};
  if (count == 0) return plot;
  int64_t next = 0;
  slice.readInPieces(tensor, {0, 0, 0, count - 1}, task, [&](const Tensor& piece) {
    for (const double value : piece.toDoubles()) {
      LinePlot::Point& point = plot.points[next++ * std::ssize(plot.points) / count];
      point.hasNan = point.hasNan || std::isnan(value);
      point.hasInf = point.hasInf || std::isinf(value);
      if (!std::isfinite(value)) continue;
      point.low = std::min(point.low, value);
      point.high = std::max(point.high, value);
    }
  });
  return plot;
}

LineView::LineView(QWidget* parent) : QWidget(parent) {
  setObjectName("lineView");
  setAccessibleName("Line");
  setMouseTracking(true);
}

void LineView::setPlot(LinePlot plot) {
  plot_ = std::move(plot);
  update();
}

QRectF LineView::plotArea() const { return QRectF(rect()).adjusted(70, 8, -16, -fontMetrics().height() - 6); }

int64_t LineView::elementAt(double x) const {
  const double share = (x - plotArea().left()) / plotArea().width();
  if (plot_.points.empty() || share < 0 || share >= 1) return -1;
  return plot_.slice.flatIndex(0, static_cast<int64_t>(share * static_cast<double>(plot_.slice.columns())));
}

void LineView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), palette().base());
  double lowest = HUGE_VAL, highest = -HUGE_VAL;
  for (const LinePlot::Point& point : plot_.points) {
    lowest = std::min(lowest, point.low);
    highest = std::max(highest, point.high);
  }
  const QRectF area = plotArea();
  const double pitch = area.width() / static_cast<double>(std::max<size_t>(plot_.points.size(), 1));
  const auto heightOf = [&](double value) {
    return area.bottom() -
           area.height() * (highest > lowest ? (value / 2 - lowest / 2) / (highest / 2 - lowest / 2) : 0.5);
  };
  painter.setPen(palette().color(QPalette::PlaceholderText));
  const QRectF labels(0, area.top() - 6, area.left() - 8, area.height() + 12);
  if (lowest <= highest) {
    painter.drawText(labels, Qt::AlignRight | Qt::AlignTop, QString::number(highest, 'g', 4));
    painter.drawText(labels, Qt::AlignRight | Qt::AlignBottom, QString::number(lowest, 'g', 4));
  }
  const QRectF below(area.left(), area.bottom() + 3, area.width(), fontMetrics().height());
  painter.drawText(below, Qt::AlignLeft, "0");
  painter.drawText(below, Qt::AlignRight, QString::number(plot_.slice.columns() - 1));
  painter.setPen(palette().color(QPalette::Mid));
  if (lowest < 0 && highest > 0)
    painter.drawLine(QLineF(area.left(), heightOf(0), area.right(), heightOf(0)));
  QPolygonF line;
  for (size_t i = 0; i < plot_.points.size(); ++i) {
    const LinePlot::Point& point = plot_.points[i];
    const double x = area.left() + pitch * (static_cast<double>(i) + 0.5);
    if (point.low <= point.high) line << QPointF(x, heightOf(point.low)) << QPointF(x, heightOf(point.high));
    if (point.hasNan || point.hasInf)
      painter.fillRect(QRectF(x - 1, area.top(), 2, area.height()),
                       paint::toQt(point.hasNan ? nanColour : infinityColour));
  }
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(palette().color(QPalette::Highlight));
  painter.drawPolyline(line);
}

void LineView::mouseMoveEvent(QMouseEvent* event) { Q_EMIT elementPointed(elementAt(event->position().x())); }

void LineView::mouseDoubleClickEvent(QMouseEvent* event) {
  if (const int64_t element = elementAt(event->position().x()); element >= 0)
    Q_EMIT elementActivated(element);
}

}  // namespace opscope::gui
