#include "window/graph/canvas.h"

#include <QApplication>
#include <QMenu>
#include <QMouseEvent>
#include <QPainter>
#include <QRubberBand>
#include <QToolTip>
#include <cmath>
#include <set>

#include <QScopedValueRollback>
#include "window/appearance.h"
#include "window/controls/plain_text.h"
#include "window/graph/scene_painter.h"
#include "window/models/property_table.h"

namespace opscope::gui {

using paint::fromQt;
using paint::toQt;

namespace {

constexpr size_t longestName = 120;

std::optional<Heading> stepFor(int key, bool horizontal) {
  switch (key) {
    case Qt::Key_Up: return horizontal ? Heading::Before : Heading::Upstream;
    case Qt::Key_Down: return horizontal ? Heading::After : Heading::Downstream;
    case Qt::Key_Left: return horizontal ? Heading::Upstream : Heading::Before;
    case Qt::Key_Right: return horizontal ? Heading::Downstream : Heading::After;
    default: return std::nullopt;
  }
}

}  // namespace

Canvas::Canvas(GraphState& state, QWidget* parent)
    : QWidget(parent), state_(state), band_(new QRubberBand(QRubberBand::Rectangle, this)) {
  setAccessibleName(tr("Graph"));
  setAttribute(Qt::WA_OpaquePaintEvent);
  setFocusPolicy(Qt::StrongFocus);
  setMouseTracking(true);
  setMinimumSize(200, 120);
  connect(&state, &GraphState::viewChanged, this, qOverload<>(&QWidget::update));
  connect(&state.job(), &Job::busyChanged, this, qOverload<>(&QWidget::update));
  connect(&state, &GraphState::sceneChanged, this, [this] { hover({}); });
}

void Canvas::paintEvent(QPaintEvent* /*event*/) {
  const diagram::Theme& theme = currentTheme();
  QPainter painter(this);
  painter.fillRect(rect(), toQt(theme.background));
  if (state_.scene() && !state_.scene()->diagram.boxes.empty()) {
    paintScene(painter, glyphs_, state_, theme, hovered_);
  } else if (state_.document()) {
    painter.setPen(toQt(theme.faintText));
    painter.drawText(rect(), Qt::AlignCenter,
                     state_.scene()        ? tr("This graph is empty.")
                     : state_.job().busy() ? tr("Laying out…")
                                           : tr("The layout stopped. F5 starts it again."));
  }
}

void Canvas::resizeEvent(QResizeEvent* /*event*/) { state_.resize(width(), height()); }

bool Canvas::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    const QString text = toolTipFor(hitAt(help->pos()));
    QToolTip::showText(help->globalPos(), text.isEmpty() ? text : plainToolTip(text), this);
    return true;
  }
  if (event->type() == QEvent::NativeGesture) {
    const auto* gesture = static_cast<QNativeGestureEvent*>(event);
    if (gesture->gestureType() == Qt::ZoomNativeGesture) zoomAt(gesture->position(), 1 + gesture->value());
    return true;
  }
  return QWidget::event(event);
}

Hit Canvas::hitAt(QPointF position) const {
  constexpr double reach = 5;
  const Camera& camera = state_.camera();
  return state_.scene()
             ? state_.scene()->hitAt(camera.toScene(fromQt(position)), std::min(reach / camera.scale, 30.0))
             : Hit();
}

QString Canvas::toolTipFor(const Hit& hit) const {
  if (hit.kind == Hit::Kind::Nothing) return {};
  const Scene& scene = *state_.scene();
  const Document& document = *scene.document;
  if (hit.kind == Hit::Kind::Stub) {
    const std::vector<diagram::BoxId> ends = scene.farEnds(scene.diagram.stubs[hit.index]);
    return tr("Go to ") + shown(ends.size() == 1 ? scene.diagram.nameOf(ends.front())
                                                 : "one of " + counted(std::ssize(ends), "node"),
                                longestName);
  }
  const diagram::Box* box = hit.kind == Hit::Kind::Box ? &scene.diagram.boxes[hit.index] : nullptr;
  const std::optional<Target> target =
      hit.row != noId ? Target(document.sourceOf(*box->rows[hit.row].tensor)) : scene.targetOf(hit);
  if (!target) return {};
  QStringList lines{shown(document.nameOf(*target), longestName),
                    shown(kindOf(document, *target), longestName)};
  if (const std::string module = document.moduleLabelOf(*target); !module.empty())
    lines << shown(module, longestName);
  if (box == nullptr || hit.row != noId) return lines.join(u'\n');
  if (!box->refusal.empty()) lines << tr("Cannot run: ") + shown(box->refusal, longestName);
  if (const Marks::Mark* mark = state_.boxMarks()[hit.index]) lines << shown(describe(*mark));
  if (box->group != noId) lines << tr("Double-click to open");
  return lines.join(u'\n');
}

void Canvas::hover(const Hit& hit) {
  const bool isLink = hit.kind == Hit::Kind::Stub || hit.row != noId;
  setCursor(isLink ? Qt::PointingHandCursor : Qt::ArrowCursor);
  if (std::exchange(hovered_, hit) != hit) update();
}

void Canvas::zoomAt(QPointF position, double factor) {
  if (!state_.scene()) return;
  Camera camera = state_.camera();
  camera.zoomAt(fromQt(position), camera.scale * factor, state_.scene()->diagram.bounds);
  state_.setCamera(camera);
  if (partner_ != nullptr) partner_->asFollower([&] { partner_->zoomAt(position, factor); });
}

void Canvas::zoomBy(double factor) { zoomAt(QRectF(rect()).center(), factor); }

void Canvas::panBy(QPointF offset) {
  Camera camera = state_.camera();
  camera.origin = camera.toScene(fromQt(-offset));
  state_.setCamera(camera);
  if (partner_ != nullptr) partner_->asFollower([&] { partner_->panBy(offset); });
}

void Canvas::asFollower(const std::function<void()>& move) {
  const QScopedValueRollback<Canvas*> alone(partner_, nullptr);
  if (isVisible()) move();
}

void Canvas::wheelEvent(QWheelEvent* event) {
  const QPointF turn = event->angleDelta();  // 120 for a notch.
  if (wheelZooms_ || (event->modifiers() & (Qt::ControlModifier | Qt::ShiftModifier))) {
    zoomAt(event->position(), std::pow(1.2, (turn.y() != 0 ? turn.y() : turn.x()) / 120));
  } else {
    panBy(turn);
  }
}

void Canvas::mousePressEvent(QMouseEvent* event) {
  grip_ = event->position();
  switch (event->button()) {
    case Qt::LeftButton: gesture_ = Gesture::Pressed; break;
    case Qt::MiddleButton: gesture_ = Gesture::Panning; break;
    case Qt::BackButton: state_.back(); break;
    case Qt::ForwardButton: state_.forward(); break;
    case Qt::RightButton:  // The menu that follows is about the selection.
      if (const auto target = state_.scene() ? state_.scene()->targetOf(hitAt(grip_)) : std::nullopt) {
        if (std::count(state_.selection().begin(), state_.selection().end(), *target) == 0)
          state_.select({*target});
      }
      break;
    default: break;
  }
}

void Canvas::mouseMoveEvent(QMouseEvent* event) {
  const QPointF position = event->position();
  if (gesture_ == Gesture::Pressed &&
      (position - grip_).manhattanLength() >= QApplication::startDragDistance() / 2.0) {
    gesture_ = (event->modifiers() & Qt::ShiftModifier) ? Gesture::Banding : Gesture::Panning;
  }
  if (gesture_ == Gesture::Panning) {
    setCursor(Qt::ClosedHandCursor);
    panBy(position - std::exchange(grip_, position));
  } else if (gesture_ == Gesture::Banding) {
    band_->setGeometry(QRectF(grip_, position).normalized().toRect());
    band_->show();
  } else {
    hover(hitAt(position));
    if (groupWithSignAt(position) != noId) setCursor(Qt::PointingHandCursor);
  }
}

void Canvas::mouseReleaseEvent(QMouseEvent* event) {
  const Gesture ended = std::exchange(gesture_, Gesture::None);
  band_->hide();
  hover(hitAt(event->position()));
  if (!state_.scene()) return;
  if (ended == Gesture::Banding) addToSelection(band_->geometry());
  if (ended == Gesture::Pressed) {
    click(event->position(), (event->modifiers() & (Qt::ControlModifier | Qt::ShiftModifier)) != 0);
  }
}

void Canvas::click(QPointF position, bool adding) {
  const ScenePtr scene = state_.scene();
  const Hit hit = hitAt(position);
  if (hit.kind == Hit::Kind::Stub) return jumpAlong(scene->diagram.stubs[hit.index], position.toPoint());
  if (const diagram::GroupId group = adding ? noId : groupWithSignAt(position); group != noId) {
    sinceToggle_.start();
    return state_.toggleGroup(group, fromQt(position));
  }
  std::vector<Target> selection = adding ? state_.selection() : std::vector<Target>();
  const std::optional<Target> target = scene->targetOf(hit);
  if (target && std::erase(selection, *target) == 0) selection.push_back(*target);
  state_.select(std::move(selection));
  if (hit.row != noId && !adding) Q_EMIT weightClicked(*scene->diagram.boxes[hit.index].rows[hit.row].tensor);
}

void Canvas::addToSelection(const QRect& band) {
  const Scene& scene = *state_.scene();
  const Camera& camera = state_.camera();
  const QRectF area(toQt(camera.toScene(fromQt(band.topLeft()))), QSizeF(band.size()) / camera.scale);
  std::vector<diagram::BoxId> boxes = scene.boxes.overlapping(fromQt(area));
  std::sort(boxes.begin(), boxes.end());
  std::vector<Target> selection = state_.selection();
  std::set<Target> present(selection.begin(), selection.end());
  for (const diagram::BoxId box : boxes) {
    if (present.insert(scene.targetOfBox(box)).second) selection.push_back(scene.targetOfBox(box));
  }
  state_.select(std::move(selection));
}

void Canvas::jumpAlong(const diagram::Stub& stub, QPoint position) {
  constexpr size_t mostChoices = 200;
  const Scene& scene = *state_.scene();
  const std::vector<diagram::BoxId> ends = scene.farEnds(stub);
  if (ends.size() == 1) return state_.reveal(scene.targetOfBox(ends.front()));
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  connect(&state_, &GraphState::documentChanged, menu, &QMenu::close);
  for (size_t i = 0; i < std::min(ends.size(), mostChoices); ++i) {
    menu->addAction(withoutMnemonic(shown(scene.diagram.nameOf(ends[i]), longestName)), this,
                    [this, target = scene.targetOfBox(ends[i])] { state_.reveal(target); });
  }
  if (ends.size() > mostChoices)
    menu->addAction(tr("%1 more").arg(ends.size() - mostChoices))->setEnabled(false);
  menu->popup(mapToGlobal(position));
}

void Canvas::mouseDoubleClickEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton) return mousePressEvent(event);
  // The first of its two clicks may have done that already.
  if (sinceToggle_.isValid() && sinceToggle_.elapsed() < QApplication::doubleClickInterval()) return;
  if (const diagram::GroupId group = groupAt(event->position()); group != noId)
    state_.toggleGroup(group, fromQt(event->position()));
}

diagram::GroupId Canvas::groupAt(QPointF position) const {
  const Hit hit = hitAt(position);
  if (hit.kind == Hit::Kind::Box) return state_.scene()->diagram.boxes[hit.index].group;
  const bool isFrame = hit.kind == Hit::Kind::FrameTitle || hit.kind == Hit::Kind::FrameInside;
  return isFrame ? state_.scene()->diagram.frames[hit.index].group : noId;
}

diagram::GroupId Canvas::groupWithSignAt(QPointF position) const {
  const diagram::GroupId group = groupAt(position);
  if (group == noId) return noId;
  const Scene& scene = *state_.scene();
  const std::optional<diagram::Rect> rect = scene.rectOf(scene.document->targetOfGroup(group));
  return rect && signOf(*rect).contains(state_.camera().toScene(fromQt(position))) ? group : noId;
}

// On a plain node it closes the frame around that.
void Canvas::toggleSelectedGroup() {
  if (!state_.scene() || state_.selection().size() != 1) return;
  const ScenePtr scene = state_.scene();
  const Target target = state_.selection().front();
  const diagram::BoxId box = scene->boxOf(target);
  diagram::GroupId group = box != noId ? scene->diagram.boxes[box].group : scene->document->groupOf(target);
  if (group == noId && box != noId) group = scene->diagram.boxes[box].parent;
  if (group == noId || group == diagram::rootGroup) return;
  const std::optional<diagram::Rect> rect = scene->rectOf(target);
  if (!rect) return;
  state_.select({scene->document->targetOfGroup(group)});
  const diagram::Point title = state_.camera().toScreen({rect->center().x, rect->y + 11});
  state_.toggleGroup(
      group, {std::clamp<double>(title.x, 40, width() - 40), std::clamp<double>(title.y, 40, height() - 40)});
}

void Canvas::leaveEvent(QEvent* /*event*/) { hover({}); }

void Canvas::keyPressEvent(QKeyEvent* event) {
  const bool horizontal = state_.options().horizontal;
  if (const std::optional<Heading> step = stepFor(event->key(), horizontal)) return state_.step(*step);
  if (event->key() == Qt::Key_PageDown || event->key() == Qt::Key_PageUp) {
    const double page = event->key() == Qt::Key_PageUp ? 0.85 : -0.85;
    return panBy(horizontal ? QPointF(width() * page, 0) : QPointF(0, height() * page));
  }
  QWidget::keyPressEvent(event);
}

}  // namespace opscope::gui
