#pragma once

#include <QWidget>

#include <QElapsedTimer>
#include "paint/painter_surface.h"
#include "window/models/graph_state.h"

class QRubberBand;

namespace opscope::gui {

// Shows a GraphState, and turns the mouse and the arrow keys into changes to it.
class Canvas : public QWidget {
  Q_OBJECT

 public:
  explicit Canvas(GraphState& state, QWidget* parent = nullptr);

  void setWheelZooms(bool zooms) { wheelZooms_ = zooms; }
  void moveWith(Canvas& partner) { partner_ = &partner; }  // It scrolls and zooms when this one does.
  void zoomBy(double factor);                              // At the middle.
  void toggleSelectedGroup();

 Q_SIGNALS:
  void weightClicked(const TensorRef& tensor);

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void leaveEvent(QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  enum class Gesture : uint8_t { None, Pressed, Panning, Banding };

  Hit hitAt(QPointF position) const;
  diagram::GroupId groupAt(QPointF position) const;
  diagram::GroupId groupWithSignAt(QPointF position) const;
  void asFollower(const std::function<void()>& move);
  void hover(const Hit& hit);
  void zoomAt(QPointF position, double factor);
  void panBy(QPointF offset);
  void click(QPointF position, bool adding);
  void addToSelection(const QRect& band);
  void jumpAlong(const diagram::Stub& stub, QPoint position);
  QString toolTipFor(const Hit& hit) const;

  GraphState& state_;
  paint::GlyphCache glyphs_;
  QRubberBand* band_;
  Gesture gesture_ = Gesture::None;
  QPointF grip_;  // Where the button went down, or while panning where the pointer last was.
  Hit hovered_;
  QElapsedTimer sinceToggle_;
  Canvas* partner_ = nullptr;
  bool wheelZooms_ = false;
};

}  // namespace opscope::gui
