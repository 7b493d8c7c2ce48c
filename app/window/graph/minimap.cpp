#include "window/graph/minimap.h"

#include <QMouseEvent>
#include <QPainter>

#include <QTimer>
#include "paint/painter_surface.h"
#include "window/appearance.h"
#include "window/graph/overview_painter.h"

namespace opscope::gui {

using paint::toQt;

namespace {

constexpr int padding = 6;

}  // namespace

Minimap::Minimap(GraphState& state, QWidget* canvas) : QWidget(canvas), state_(state) {
  setAccessibleName(tr("Minimap"));
  setCursor(Qt::ArrowCursor);
  hide();
  for (const auto change : {&GraphState::sceneChanged, &GraphState::marksChanged})
    connect(&state, change, this, [this] { picture_ = {}; });
  // Drawing a whole large graph at each step would slow the scrubbing of the timeline.
  auto* rest = new QTimer(this);
  rest->setSingleShot(true);
  rest->setInterval(120);
  connect(&state, &GraphState::highlightsChanged, rest, qOverload<>(&QTimer::start));
  connect(rest, &QTimer::timeout, this, [this] {
    picture_ = {};
    update();
  });
  connect(&state, &GraphState::viewChanged, this, &Minimap::follow);
}

void Minimap::follow() {
  const Camera& camera = state_.camera();
  if (!state_.scene() || camera.shows(state_.scene()->diagram.bounds.grown(-16))) return hide();
  const QSizeF room(std::min(camera.width * 0.18, 160.0), std::min(camera.height * 0.3, 200.0));
  // Most models are far longer than wide. Stretched across, their branches still show.
  const QSize size = toQt(state_.scene()->diagram.bounds)
                         .size()
                         .scaled(room, Qt::KeepAspectRatio)
                         .toSize()
                         .expandedTo({48, 40}) +
                     QSize(2 * padding, 2 * padding);
  if (size != this->size()) picture_ = {};
  setGeometry({QPoint(camera.width - size.width() - 12, camera.height - size.height() - 12), size});
  show();
  update();
}

QTransform Minimap::fromScene() const {
  const diagram::Rect& bounds = state_.scene()->diagram.bounds;
  return {(width() - 2 * padding) / bounds.width,   0,       0,
          (height() - 2 * padding) / bounds.height, padding, padding};
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
  if (!state_.scene()) return;
  const diagram::Theme& theme = currentTheme();
  if (picture_.isNull() || picture_.devicePixelRatio() != devicePixelRatio()) {
    picture_ = QPixmap(size() * devicePixelRatio());
    picture_.setDevicePixelRatio(devicePixelRatio());
    picture_.fill(Qt::transparent);
    QPainter painter(&picture_);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(palette().color(QPalette::Mid));
    painter.setBrush(toQt(theme.background));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
    paintOverview(painter, state_, theme, state_.scene()->diagram.bounds, fromScene());
  }
  QPainter painter(this);
  painter.drawPixmap(0, 0, picture_);
  painter.setRenderHint(QPainter::Antialiasing);
  QColor accent = palette().color(QPalette::Highlight);
  painter.setPen(accent);
  accent.setAlpha(36);
  painter.setBrush(accent);
  const QRectF view = fromScene().mapRect(toQt(state_.camera().visible())).adjusted(-1, -1, 1, 1);
  painter.drawRoundedRect(QRectF(view.toRect() & rect().adjusted(2, 2, -3, -3)).translated(0.5, 0.5), 2, 2);
}

void Minimap::mousePressEvent(QMouseEvent* event) { mouseMoveEvent(event); }

void Minimap::mouseMoveEvent(QMouseEvent* event) {
  if (!state_.scene()) return;
  Camera camera = state_.camera();
  const diagram::Rect& bounds = state_.scene()->diagram.bounds;
  const QPointF point = fromScene().inverted().map(event->position());
  camera.centerOn({camera.visible().width > bounds.width ? bounds.center().x : point.x(),
                   camera.visible().height > bounds.height ? bounds.center().y : point.y()});
  state_.setCamera(camera);
}

void Minimap::changeEvent(QEvent* /*event*/) { picture_ = {}; }

}  // namespace opscope::gui
