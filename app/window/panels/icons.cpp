#include "window/panels/icons.h"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>
#include <QToolButton>

namespace opscope::gui {
namespace {

struct Glyph {  // On a grid of 16 by 16.
  QList<QPolygonF> lines;
  QList<QRectF> circles;
};

Glyph glyphOf(Icon which) {
  const auto line = [](std::initializer_list<QPointF> points) { return QPolygonF(QList<QPointF>(points)); };
  switch (which) {
    case Icon::Back: return {{line({{10, 3}, {5, 8}, {10, 13}})}};
    case Icon::Forward: return {{line({{6, 3}, {11, 8}, {6, 13}})}};
    case Icon::Fit:
      return {{line({{2.5, 6}, {2.5, 2.5}, {6, 2.5}}), line({{10, 2.5}, {13.5, 2.5}, {13.5, 6}}),
               line({{13.5, 10}, {13.5, 13.5}, {10, 13.5}}), line({{6, 13.5}, {2.5, 13.5}, {2.5, 10}})}};
    case Icon::ZoomIn: return {{line({{3.5, 8.5}, {13.5, 8.5}}), line({{8.5, 3.5}, {8.5, 13.5}})}};
    case Icon::ZoomOut: return {{line({{3.5, 8.5}, {13.5, 8.5}})}};
    case Icon::Trace:
      return {{line({{8, 5.5}, {8, 8}, {4.5, 10.8}}), line({{8, 8}, {11.5, 10.8}})},
              {{6, 1.5, 4, 4}, {1.5, 10.5, 4, 4}, {10.5, 10.5, 4, 4}}};
    case Icon::Find: return {{line({{10.2, 10.2}, {13.5, 13.5}})}, {{2.5, 2.5, 9, 9}}};
    case Icon::Close: return {{line({{4, 4}, {12, 12}}), line({{12, 4}, {4, 12}})}};
  }
  return {};
}

class LineIcon : public QIconEngine {
 public:
  explicit LineIcon(Icon which) : which_(which) {}

  QIconEngine* clone() const override { return new LineIcon(which_); }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
    QPixmap pixmap(size);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    paint(&painter, pixmap.rect(), mode, state);
    return pixmap;
  }

  void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State state) override {
    const QPalette::ColorRole role = mode == QIcon::Disabled ? QPalette::Dark
                                     : state == QIcon::On    ? QPalette::Highlight
                                                             : QPalette::PlaceholderText;
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->translate(rect.topLeft());
    painter->scale(rect.width() / 16.0, rect.height() / 16.0);
    painter->setPen(
        QPen(QApplication::palette().color(role), 1.4, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    const Glyph glyph = glyphOf(which_);
    for (const QPolygonF& line : glyph.lines) painter->drawPolyline(line);
    for (const QRectF& circle : glyph.circles) painter->drawEllipse(circle);
    painter->restore();
  }

 private:
  Icon which_;
};

}  // namespace

QIcon icon(Icon which) { return QIcon(new LineIcon(which)); }

QToolButton* buttonFor(QAction* action) {
  auto* button = new QToolButton;
  button->setDefaultAction(action);
  button->setAutoRaise(true);
  button->setFocusPolicy(Qt::TabFocus);
  return button;
}

}  // namespace opscope::gui
