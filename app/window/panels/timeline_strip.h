#pragma once

#include <QPixmap>
#include <QWidget>

#include "window/models/timeline.h"

namespace opscope::gui {

// Plots a timeline, a pixel or more for each node, and lets the mouse and the keys move along it.
class TimelineStrip : public QWidget {
  Q_OBJECT

 public:
  explicit TimelineStrip(const Timeline& timeline, QWidget* parent = nullptr);

  void setPlot(Timeline::Plot plot);
  void setMatches(std::optional<std::vector<int32_t>> matches);  // Nothing without a filter.
  void setCurrent(int32_t step);
  void stepBy(int steps);  // Among the matches, if there is a filter.

 Q_SIGNALS:
  void scrubbed(int32_t step);  // While the button is down.
  void chosen(int32_t step);

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  int32_t stepAt(double x) const;
  void drawPlot();

  const Timeline& timeline_;
  Timeline::Plot plot_ = Timeline::Plot::Range;
  std::optional<std::vector<int32_t>> matches_;
  int32_t current_ = noId;
  QPixmap drawn_;  // So that moving along it costs the same for any number of nodes. Null when outdated.
};

}  // namespace opscope::gui
