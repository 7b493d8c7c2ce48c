#pragma once

#include <QWidget>

#include "window/inspector/tensor_picture.h"

// The viewer's drawn pages.
namespace opscope::gui {

// A picture that fits the widget, with its colour scale. The wheel or + and - zoom; dragging or the arrows
// pan.
class PictureView : public QWidget {
  Q_OBJECT

 public:
  explicit PictureView(QWidget* parent = nullptr);

  void setPicture(TensorPicture picture);
  const TensorPicture& picture() const { return picture_; }

 Q_SIGNALS:
  void elementPointed(qint64 flatIndex);  // -1 for none.
  void elementPicked(qint64 flatIndex);
  void elementActivated(qint64 flatIndex);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  QRectF frame() const;
  QRectF imageArea() const;
  std::optional<int64_t> elementAt(QPointF point) const;
  void paintLegend(QPainter& painter) const;
  void paintTileNumbers(QPainter& painter) const;
  void zoomAt(QPointF point, double factor);
  void panBy(QPointF offset);

  TensorPicture picture_;
  int64_t pointedTile_ = 0;  // Whose scale the legend shows.
  double zoom_ = 1;
  QPointF pan_;
  QPointF lastPointer_;
};

// Clicking switches between linear and logarithmic counts.
class HistogramView : public QWidget {
  Q_OBJECT

 public:
  explicit HistogramView(QWidget* parent = nullptr);

  void setHistogram(const Histogram& histogram);

 Q_SIGNALS:
  void binPointed(const QString& description);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  QRectF plotArea() const;
  void paintAxis(QPainter& painter) const;

  Histogram histogram_;
  bool logarithmic_ = false;
};

}  // namespace opscope::gui
