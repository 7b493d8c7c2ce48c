#include "window/inspector/value_grid.h"

#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <cmath>

#include "paint/painter_surface.h"
#include "tensor/element_text.h"

namespace opscope::gui {

ValueGrid::ValueGrid(QWidget* parent) : QAbstractScrollArea(parent) {
  setObjectName("valueGrid");
  setAccessibleName("Values");
  setFrameShape(QFrame::NoFrame);
  viewport()->setMouseTracking(true);
}

void ValueGrid::setSlice(const DeviceTensor& tensor, const Slice& slice, const ColourScale& scale) {
  if (slice.rows() != slice_.rows() || slice.columns() != slice_.columns()) current_ = anchor_ = {};
  tensor_ = tensor;
  slice_ = slice;
  scale_ = scale;
  fetched_ = {};
  updateScrollBars();
  viewport()->update();
}

// The cells that are painted stay until these arrive, so scrolling does not flicker.
void ValueGrid::fetch() {
  if (!hasCells()) return fetching_.cancel();
  const Cell first = cellAt(corner());
  const CellRange cells{first.row, first.column, std::min(first.row + cellsInView().row, slice_.rows() - 1),
                        std::min(first.column + cellsInView().column, slice_.columns() - 1)};
  // One scroll bar has the range of a new slice before the other.
  if (cells.rows() < 1 || cells.columns() < 1) return;
  fetching_.start(
      [tensor = tensor_, slice = slice_, cells](const Task&) { return slice.read(tensor, cells); },
      [this, cells](Tensor values) {
        fetchedCells_ = cells;
        fetched_ = std::move(values);
        viewport()->update();
      });
}

int64_t ValueGrid::positionOf(Cell cell) const {
  return (cell.row - fetchedCells_.firstRow) * fetchedCells_.columns() + cell.column -
         fetchedCells_.firstColumn;
}

QString ValueGrid::textAt(int64_t row, int64_t column) const {
  constexpr int digits = 5;
  if (!fetched_.valid() || !fetchedCells_.contains(row, column)) return {};
  return QString::fromStdString(formatElement(fetched_, positionOf({row, column}), digits));
}

CellRange ValueGrid::selection() const {
  return {std::min(anchor_.row, current_.row), std::min(anchor_.column, current_.column),
          std::max(anchor_.row, current_.row), std::max(anchor_.column, current_.column)};
}

void ValueGrid::setCurrent(int64_t row, int64_t column, bool extend) {
  if (!hasCells()) return;
  current_ = {std::clamp<int64_t>(row, 0, slice_.rows() - 1),
              std::clamp<int64_t>(column, 0, slice_.columns() - 1)};
  if (!extend) anchor_ = current_;
  const auto reveal = [](QScrollBar* bar, int64_t index, int64_t inView) {
    bar->setValue(static_cast<int>(
        std::min<int64_t>(std::clamp<int64_t>(bar->value(), index - inView + 1, index), INT_MAX)));
  };
  reveal(verticalScrollBar(), current_.row, cellsInView().row);
  reveal(horizontalScrollBar(), current_.column, cellsInView().column);
  viewport()->update();
  Q_EMIT elementPointed(currentElement());
}

QSize ValueGrid::cellSize() const {
  const DType type = tensor_.dtype();
  const int characters = !isReal(type)            ? 24
                         : isFloat(type)          ? 10
                         : elementSize(type) == 8 ? 12
                         : elementSize(type) == 4 ? 11
                                                  : 6;
  const auto headerCharacters = static_cast<int>(std::to_string(slice_.columns()).size());
  return {fontMetrics().horizontalAdvance('0') * std::max(characters, headerCharacters) + 12,
          fontMetrics().height() + 6};
}

QPoint ValueGrid::corner() const {
  return {fontMetrics().horizontalAdvance(QString::number(std::max<int64_t>(slice_.rows(), 100))) + 16,
          cellSize().height()};
}

ValueGrid::Cell ValueGrid::cellsInView() const {
  return {std::max(1, (viewport()->height() - corner().y()) / cellSize().height()),
          std::max(1, (viewport()->width() - corner().x()) / cellSize().width())};
}

ValueGrid::Cell ValueGrid::cellAt(QPoint point) const {
  const QPoint inside = point - corner();
  return {int64_t{verticalScrollBar()->value()} + (inside.y() < 0 ? -1 : inside.y() / cellSize().height()),
          int64_t{horizontalScrollBar()->value()} + (inside.x() < 0 ? -1 : inside.x() / cellSize().width())};
}

void ValueGrid::updateScrollBars() {
  const auto fit = [](QScrollBar* bar, int64_t count, int64_t inView) {
    bar->setRange(0, static_cast<int>(std::clamp<int64_t>(count - inView, 0, INT_MAX)));
    bar->setPageStep(static_cast<int>(inView));
  };
  fit(verticalScrollBar(), slice_.rows(), cellsInView().row);
  fit(horizontalScrollBar(), slice_.columns(), cellsInView().column);
  fetch();
}

void ValueGrid::paintCell(QPainter& painter, const QRect& area, Cell cell) const {
  QColor ink = palette().color(QPalette::Text);
  if (isReal(tensor_.dtype())) {
    const double value = fetched_.at(positionOf(cell));
    const double extreme = std::max(std::abs(scale_.lowest), std::abs(scale_.highest));
    // A wash of the sign's hue, stronger with the magnitude, lets patterns show through the digits.
    QColor wash =
        !std::isfinite(value) ? paint::toQt(scale_.colour(value)) : QColor(value < 0 ? 0x4f94d0 : 0xeb8a58);
    if (std::isfinite(value))
      wash.setAlphaF(extreme > 0 ? static_cast<float>(0.45 * std::min(std::abs(value) / extreme, 1.0)) : 0);
    painter.fillRect(area.adjusted(0, 0, -1, -1), wash);
    ink = !std::isfinite(value) ? QColor(Qt::black)
          : value == 0          ? palette().color(QPalette::PlaceholderText)
                                : ink;
  }
  if (selection().contains(cell.row, cell.column)) {
    painter.setPen(palette().color(QPalette::Highlight));
    painter.drawRect(area.adjusted(0, 0, -1, -1));
  }
  painter.setPen(ink);
  // Part of a number reads as another.
  if (area.right() - 5 > viewport()->width() && cell.column > fetchedCells_.firstColumn)
    return painter.drawText(area.adjusted(8, 0, 0, 0), Qt::AlignVCenter, "…");
  const QString text =
      fontMetrics().elidedText(textAt(cell.row, cell.column), Qt::ElideMiddle, area.width() - 6);
  painter.drawText(area.adjusted(0, 0, -5, 0), Qt::AlignRight | Qt::AlignVCenter, text);
}

void ValueGrid::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  if (!fetched_.valid()) return;
  const QSize size = cellSize();
  const QPoint start = corner();
  const Cell first{fetchedCells_.firstRow, fetchedCells_.firstColumn};
  const int64_t rows = fetchedCells_.rows(), columns = fetchedCells_.columns();
  const auto header = [&](const QRect& area, int64_t index) {
    painter.setPen(palette().color(QPalette::PlaceholderText));
    painter.drawText(area.adjusted(0, 0, -5, 0), Qt::AlignRight | Qt::AlignVCenter, QString::number(index));
  };
  for (int x = 0; x < std::min(columns, cellsInView().column); ++x)
    header({QPoint(start.x() + x * size.width(), 0), size}, first.column + x);
  for (int y = 0; y < rows; ++y) {
    const int top = start.y() + y * size.height();
    header({0, top, start.x(), size.height()}, first.row + y);
    for (int x = 0; x < columns; ++x) {
      paintCell(painter, {QPoint(start.x() + x * size.width(), top), size},
                {first.row + y, first.column + x});
    }
  }
}

bool ValueGrid::event(QEvent* event) {
  // The window has shortcuts on these keys too; here they mean the cells.
  if (event->type() == QEvent::ShortcutOverride) {
    const auto* key = static_cast<QKeyEvent*>(event);
    if (key->matches(QKeySequence::Copy) || key->key() == Qt::Key_Up || key->key() == Qt::Key_Down)
      event->accept();
  }
  return QAbstractScrollArea::event(event);
}

void ValueGrid::resizeEvent(QResizeEvent* /*event*/) { updateScrollBars(); }
void ValueGrid::scrollContentsBy(int /*right*/, int /*down*/) { fetch(); }

void ValueGrid::mousePressEvent(QMouseEvent* event) {
  const Cell cell = cellAt(event->pos());
  setCurrent(cell.row, cell.column, event->modifiers().testFlag(Qt::ShiftModifier));
}

void ValueGrid::mouseMoveEvent(QMouseEvent* event) {
  const Cell cell = cellAt(event->pos());
  if (event->buttons().testFlag(Qt::LeftButton)) return setCurrent(cell.row, cell.column, true);
  const bool onCell = hasCells() && event->pos().x() >= corner().x() && event->pos().y() >= corner().y() &&
                      cell.row < slice_.rows() && cell.column < slice_.columns();
  Q_EMIT elementPointed(onCell ? slice_.flatIndex(cell.row, cell.column) : -1);
}

void ValueGrid::keyPressEvent(QKeyEvent* event) {
  const auto move = [&](int64_t down, int64_t right) {
    setCurrent(current_.row + down, current_.column + right, event->modifiers().testFlag(Qt::ShiftModifier));
  };
  if (event->matches(QKeySequence::Copy)) return Q_EMIT copyRequested();
  if (event->matches(QKeySequence::SelectAll)) {
    setCurrent(slice_.rows(), slice_.columns());
    return setCurrent(0, 0, true);
  }
  const int64_t toTheEdge = event->modifiers().testFlag(Qt::ControlModifier) ? slice_.rows() : 0;
  switch (event->key()) {
    case Qt::Key_Up: return move(-1, 0);
    case Qt::Key_Down: return move(1, 0);
    case Qt::Key_Left: return move(0, -1);
    case Qt::Key_Right: return move(0, 1);
    case Qt::Key_PageUp: return move(-cellsInView().row, 0);
    case Qt::Key_PageDown: return move(cellsInView().row, 0);
    case Qt::Key_Home: return move(-toTheEdge, -slice_.columns());
    case Qt::Key_End: return move(toTheEdge, slice_.columns());
    default: QAbstractScrollArea::keyPressEvent(event);
  }
}

}  // namespace opscope::gui
