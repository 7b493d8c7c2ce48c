#pragma once

#include <QWidget>

#include "window/inspector/slice.h"

namespace opscope::gui {

// One row of a slice. Where several elements share a point, it spans their range.
struct LinePlot {
  struct Point {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    bool hasNan = false;
    bool hasInf = false;
  };

  std::vector<Point> points;
  Slice slice;
};

LinePlot plotLine(const DeviceTensor& tensor, const Slice& slice, const Task& task);

class LineView : public QWidget {
  Q_OBJECT

 public:
  explicit LineView(QWidget* parent = nullptr);
  void setPlot(LinePlot plot);

 Q_SIGNALS:
  void elementPointed(qint64 flatIndex);
  void elementActivated(qint64 flatIndex);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;

 private:
  QRectF plotArea() const;
  int64_t elementAt(double x) const;

  LinePlot plot_;
};

}  // namespace opscope::gui
