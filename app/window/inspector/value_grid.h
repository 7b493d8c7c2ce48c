#pragma once

#include <QAbstractScrollArea>

#include "window/inspector/tensor_picture.h"
#include "window/models/job.h"

namespace opscope::gui {

// A slice as numbers. It fetches and paints only the cells in view, so its size does not matter; QTableView
// keeps a record for every row.
class ValueGrid : public QAbstractScrollArea {
  Q_OBJECT

 public:
  explicit ValueGrid(QWidget* parent = nullptr);

  void setSlice(const DeviceTensor& tensor, const Slice& slice, const ColourScale& scale);
  Job& job() { return fetching_; }
  QString textAt(int64_t row, int64_t column) const;  // Empty for a cell that is not in view.
  // Selects the cell and scrolls to it.
  void setCurrent(int64_t row, int64_t column, bool extend = false);
  int64_t currentElement() const { return slice_.flatIndex(current_.row, current_.column); }
  CellRange selection() const;

 Q_SIGNALS:
  void elementPointed(qint64 flatIndex);  // -1 for none.
  void copyRequested();

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void scrollContentsBy(int right, int down) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  struct Cell {
    int64_t row = 0;
    int64_t column = 0;
  };

  bool hasCells() const { return tensor_.valid() && tensor_.size() > 0; }
  QSize cellSize() const;
  QPoint corner() const;  // Where the cells begin, after the headers.
  Cell cellsInView() const;
  Cell cellAt(QPoint point) const;
  void paintCell(QPainter& painter, const QRect& area, Cell cell) const;
  void updateScrollBars();
  void fetch();
  int64_t positionOf(Cell cell) const;  // In `fetched_`.

  DeviceTensor tensor_;
  Slice slice_;
  ColourScale scale_;
  Cell current_;
  Cell anchor_;
  CellRange fetchedCells_;
  Tensor fetched_;
  Job fetching_{this};
};

}  // namespace opscope::gui
