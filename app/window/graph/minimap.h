#pragma once

#include <QPixmap>
#include <QWidget>

#include "window/models/graph_state.h"

namespace opscope::gui {

// The whole picture in a corner of the canvas, while some of it is out of view. A click or drag goes there.
class Minimap : public QWidget {
  Q_OBJECT

 public:
  Minimap(GraphState& state, QWidget* canvas);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* /*event*/) override {}
  void changeEvent(QEvent* event) override;

 private:
  void follow();
  QTransform fromScene() const;

  GraphState& state_;
  QPixmap picture_;  // Null when it is out of date.
};

}  // namespace opscope::gui
