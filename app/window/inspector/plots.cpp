#include "window/inspector/plots.h"

#include <QPainter>
#include <QWheelEvent>
#include <cmath>
#include "paint/painter_surface.h"

namespace opscope::gui {
namespace {

constexpr int margin = 6;
constexpr int legendWidth = 92;

QString figure(double value) { return QString::number(value, 'g', 4); }

// Round numbers in a range, or its ends if it is too narrow or too wide to have them.
std::vector<double> ticksIn(double lowest, double highest) {
  const double rough = (highest - lowest) / 8;
  if (!std::isnormal(rough) || rough < 1e-4 * std::max(-lowest, highest)) return {lowest, highest};
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
  std::vector<double> ticks;
  for (auto i = static_cast<int>(std::ceil(lowest / step)); i * step <= highest; ++i)
    ticks.push_back(i * step);
  return ticks;
}

}  // namespace

PictureView::PictureView(QWidget* parent) : QWidget(parent) {
  setObjectName("pictureView");
  setAccessibleName("Picture");
  setFocusPolicy(Qt::StrongFocus);
  setMouseTracking(true);
}

void PictureView::setPicture(TensorPicture picture) {
  if (picture.image.size() != picture_.image.size()) {
    zoom_ = 1;
    pan_ = {};
  }
  picture_ = std::move(picture);
  update();
}

QRectF PictureView::frame() const {
  const int caption = picture_.message.isEmpty() ? 0 : fontMetrics().height();
  return QRectF(rect()).adjusted(margin, margin, -legendWidth, -margin - caption);
}

QRectF PictureView::imageArea() const {
  QSizeF size = QSizeF(picture_.image.size()).scaled(frame().size(), Qt::KeepAspectRatio);
  // A very thin plane is stretched, or it could not be seen.
  size = size.expandedTo(QSizeF(48, 48).boundedTo(frame().size())) * zoom_;
  return {frame().center() + pan_ - QPointF(size.width(), size.height()) / 2, size};
}

std::optional<int64_t> PictureView::elementAt(QPointF point) const {
  const QRectF area = imageArea();
  if (picture_.image.isNull() || !area.contains(point) || !frame().contains(point)) return std::nullopt;
  return picture_.elementAt(
      {static_cast<int>((point.x() - area.left()) / area.width() * picture_.image.width()),
       static_cast<int>((point.y() - area.top()) / area.height() * picture_.image.height())});
}

void PictureView::paintLegend(QPainter& painter) const {
  const bool hasOwnScales = !picture_.tileScales.empty();
  const int64_t channel = std::min<int64_t>(pointedTile_, std::ssize(picture_.tileScales) - 1);
  const ColourScale& scale = hasOwnScales ? picture_.tileScales[channel] : picture_.scale;
  const int line = fontMetrics().height();
  const QRect bar(width() - legendWidth + 12, margin, 10, std::max(height() - 2 * margin - 2 * line - 6, 2));
  const auto label = [&](int top, const QString& text) {
    painter.drawText(QRect(bar.right() + 6, top, legendWidth, line), Qt::AlignVCenter, text);
  };
  if (picture_.kind != PictureKind::Image && !std::isnan(scale.lowest)) {
    for (int y = 0; y < bar.height(); ++y) {
      const double value = std::lerp(scale.highest, scale.lowest, y / (bar.height() - 1.0));
      painter.fillRect(bar.left(), bar.top() + y, bar.width(), 1, paint::toQt(scale.colour(value)));
    }
    if (hasOwnScales) label(bar.center().y() - line / 2, QString("tile %1").arg(channel));
    label(bar.top(), figure(scale.highest));
    label(bar.bottom() - line, figure(scale.lowest));
  }
  for (const bool nan : {true, false}) {
    const int top = bar.bottom() + 6 + (nan ? 0 : line);
    painter.fillRect(bar.left(), top + (line - 10) / 2, 10, 10,
                     paint::toQt(nan ? nanColour : infinityColour));
    label(top, nan ? "NaN" : "Inf");
  }
}

void PictureView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), palette().base());
  painter.setPen(palette().color(QPalette::PlaceholderText));
  if (picture_.image.isNull()) return painter.drawText(rect(), Qt::AlignCenter, picture_.message);
  painter.drawText(rect().adjusted(margin, 0, -legendWidth, -2), Qt::AlignHCenter | Qt::AlignBottom,
                   picture_.message);
  paintLegend(painter);
  painter.setClipRect(frame());
  painter.setRenderHint(QPainter::SmoothPixmapTransform,
                        imageArea().width() * devicePixelRatio() < picture_.image.width());
  painter.drawImage(imageArea(), picture_.image);
  if (picture_.tiles > 1) paintTileNumbers(painter);
}

// As far as they have room.
void PictureView::paintTileNumbers(QPainter& painter) const {
  const QRectF area = imageArea();
  const QSizeF pitch((picture_.tile.width() + picture_.gap) * area.width() / picture_.image.width(),
                     (picture_.tile.height() + picture_.gap) * area.height() / picture_.image.height());
  QFont small = font();
  small.setPointSizeF(small.pointSizeF() * 0.8);
  painter.setFont(small);
  painter.setPen(Qt::white);
  const QFontMetrics metrics(small);
  if (std::min(pitch.width(), pitch.height()) < 2 * metrics.height()) return;
  for (int64_t tile = 0; tile < picture_.tiles; ++tile) {
    QString text = QString::number(tile);
    if (!picture_.tileScales.empty()) {
      const ColourScale& scale = picture_.tileScales[tile];
      const QString full =
          QString("%1: %2 to %3")
              .arg(text, QString::number(scale.lowest, 'g', 2), QString::number(scale.highest, 'g', 2));
      if (metrics.horizontalAdvance(full) + 8 < pitch.width()) text = full;
    }
    const int64_t row = tile / picture_.tilesAcross;
    const QRectF plate(area.left() + pitch.width() * static_cast<double>(tile % picture_.tilesAcross),
                       area.top() + pitch.height() * static_cast<double>(row),
                       metrics.horizontalAdvance(text) + 4, metrics.height());
    if (!plate.intersects(frame())) continue;
    painter.fillRect(plate, QColor(0, 0, 0, 130));
    painter.drawText(plate, Qt::AlignCenter, text);
  }
}

void PictureView::mousePressEvent(QMouseEvent* event) {
  lastPointer_ = event->position();
  if (const std::optional<int64_t> element = elementAt(event->position())) Q_EMIT elementPicked(*element);
}

void PictureView::mouseMoveEvent(QMouseEvent* event) {
  if (event->buttons().testFlag(Qt::LeftButton))
    panBy(event->position() - std::exchange(lastPointer_, event->position()));
  const std::optional<int64_t> element = elementAt(event->position());
  Q_EMIT elementPointed(element.value_or(-1));
  if (!element || picture_.tileScales.empty()) return;
  const Slice& slice = picture_.slice;
  pointedTile_ = *element / slice.stride(slice.channelAxis) % slice.size(slice.channelAxis);
  update();
}

void PictureView::mouseDoubleClickEvent(QMouseEvent* event) {
  if (const std::optional<int64_t> element = elementAt(event->position())) Q_EMIT elementActivated(*element);
}

void PictureView::wheelEvent(QWheelEvent* event) {
  zoomAt(event->position(), std::pow(1.002, event->angleDelta().y()));
}

void PictureView::keyPressEvent(QKeyEvent* event) {
  constexpr double step = 40, factor = 1.5;
  switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: return zoomAt(frame().center(), factor);
    case Qt::Key_Minus: return zoomAt(frame().center(), 1 / factor);
    case Qt::Key_Left: return panBy({step, 0});
    case Qt::Key_Right: return panBy({-step, 0});
    case Qt::Key_Up: return panBy({0, step});
    case Qt::Key_Down: return panBy({0, -step});
    default: QWidget::keyPressEvent(event);
  }
}

void PictureView::panBy(QPointF offset) {
  if (zoom_ > 1) pan_ += offset;
  update();
}

void PictureView::zoomAt(QPointF point, double factor) {
  const double zoom = std::clamp(zoom_ * factor, 1.0, 256.0);
  const QPointF pointer = point - frame().center();
  pan_ = zoom > 1 ? pointer + (pan_ - pointer) * (zoom / zoom_) : QPointF();
  zoom_ = zoom;
  update();
}

HistogramView::HistogramView(QWidget* parent) : QWidget(parent) {
  setObjectName("histogramView");
  setAccessibleName("Histogram");
  setMouseTracking(true);
  setFocusPolicy(Qt::TabFocus);
}

void HistogramView::setHistogram(const Histogram& histogram) {
  histogram_ = histogram;
  update();
}

QRectF HistogramView::plotArea() const {
  return QRectF(rect()).adjusted(40, fontMetrics().height() + 2 * margin, -40,
                                 -fontMetrics().height() - 2 * margin);
}

void HistogramView::paintAxis(QPainter& painter) const {
  const QRectF area = plotArea();
  const double lowest = histogram_.lowest, highest = histogram_.highest;
  painter.drawLine(area.bottomLeft(), area.bottomRight());
  for (const double tick : ticksIn(lowest, highest)) {
    const double fraction = highest > lowest ? (tick / 2 - lowest / 2) / (highest / 2 - lowest / 2) : 0;
    const double x = area.left() + area.width() * fraction;
    painter.drawLine(QPointF(x, area.bottom()), QPointF(x, area.bottom() + 3));
    painter.drawText(QRectF(x - 60, area.bottom() + 4, 120, fontMetrics().height()), Qt::AlignCenter,
                     QString::number(tick));
  }
}

void HistogramView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), palette().base());
  painter.setPen(palette().color(QPalette::PlaceholderText));
  const Ints& counts = histogram_.counts;
  if (counts.empty())
    return painter.drawText(rect(), Qt::AlignCenter, "There are no finite numbers to count.");
  const QRectF area = plotArea();
  const int64_t tallest = *std::max_element(counts.begin(), counts.end());
  const auto level = [&](int64_t count) {
    return logarithmic_ ? std::log1p(count) : static_cast<double>(count);
  };
  const double pitch = area.width() / static_cast<double>(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    // A lone outlier must stay visible beside millions.
    const double height = std::max(2.0, area.height() * level(counts[i]) / level(tallest));
    painter.fillRect(QRectF(area.left() + pitch * static_cast<double>(i), area.bottom() - height,
                            std::max(pitch - 1, 1.0), height),
                     palette().highlight());
  }
  paintAxis(painter);
  painter.drawText(rect().adjusted(40, margin, -40, 0), Qt::AlignTop | Qt::AlignRight,
                   QString("tallest bar %1 · %2 counts (click to change)")
                       .arg(tallest)
                       .arg(logarithmic_ ? "logarithmic" : "linear"));
}

void HistogramView::mousePressEvent(QMouseEvent* /*event*/) {
  logarithmic_ = !logarithmic_;
  update();
}

void HistogramView::keyPressEvent(QKeyEvent* event) {
  event->key() == Qt::Key_Return ? mousePressEvent(nullptr) : QWidget::keyPressEvent(event);
}

void HistogramView::mouseMoveEvent(QMouseEvent* event) {
  const auto bins = static_cast<double>(histogram_.counts.size());
  const double bin = std::floor((event->position().x() - plotArea().left()) / plotArea().width() * bins);
  if (!(bin >= 0 && bin < bins)) return Q_EMIT binPointed({});
  Q_EMIT binPointed(QString("%1 to %2: %3")
                        .arg(figure(std::lerp(histogram_.lowest, histogram_.highest, bin / bins)),
                             figure(std::lerp(histogram_.lowest, histogram_.highest, (bin + 1) / bins)))
                        .arg(histogram_.counts[static_cast<size_t>(bin)]));
}

}  // namespace opscope::gui
