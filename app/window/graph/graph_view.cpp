#include "window/graph/graph_view.h"

#include <QAction>
#include <QClipboard>
#include <QGuiApplication>
#include <QToolButton>
#include <QVBoxLayout>

#include "window/graph/breadcrumbs.h"
#include "window/graph/canvas.h"
#include "window/graph/legend_bar.h"
#include "window/graph/minimap.h"
#include "window/panels/icons.h"

namespace opscope::gui {

GraphView::GraphView(QWidget* parent) : QWidget(parent), canvas_(new Canvas(state_)) {
  new Minimap(state_, canvas_);
  makeGoActions();
  makeZoomActions();
  makeSelectionActions();
  canvas_->addActions(selectionActions_);
  canvas_->setContextMenuPolicy(Qt::ActionsContextMenu);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(makeHeader());
  layout->addWidget(canvas_, 1);
  layout->addWidget(new LegendBar(state_));
  setFocusProxy(canvas_);
}

// The children refer to the state, so they go first.
GraphView::~GraphView() { qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly)); }

QAction* GraphView::makeAction(QList<QAction*>& group, const QString& text, const QList<QKeySequence>& keys,
                               const std::function<void()>& act) {
  auto* action = new QAction(text, this);
  action->setShortcuts(keys);
  action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
  action->setIconVisibleInMenu(false);
  if (!keys.empty()) action->setToolTip(action->iconText() + " (" + keys.front().toString() + ")");
  connect(action, &QAction::triggered, this, act);
  if (&group != &selectionActions_) addAction(action);  // Those are the canvas's, so Enter elsewhere is free.
  group.append(action);
  return action;
}

void GraphView::makeGoActions() {
  QAction* back = makeAction(goActions_, tr("&Back"), {Qt::Key_Backspace, QKeySequence("Alt+Left")},
                             [this] { state_.back(); });
  QAction* forward =
      makeAction(goActions_, tr("&Forward"), {QKeySequence("Alt+Right")}, [this] { state_.forward(); });
  const auto enable = [this, back, forward] {
    back->setEnabled(state_.canGoBack());
    forward->setEnabled(state_.canGoForward());
  };
  connect(&state_, &GraphState::historyChanged, this, enable);
  enable();
  QAction* trace = makeAction(goActions_, tr("&Trace the Selection"), {Qt::Key_T}, [] {});
  trace->setCheckable(true);
  connect(trace, &QAction::toggled, &state_, &GraphState::setTrace);
  back->setIcon(icon(Icon::Back));
  forward->setIcon(icon(Icon::Forward));
  trace->setIcon(icon(Icon::Trace));
}

void GraphView::makeZoomActions() {
  constexpr double step = 1.25;
  makeAction(zoomActions_, tr("Zoom &Out"), {QKeySequence("Shift+Down"), QKeySequence("Ctrl+-")}, [this] {
    canvas_->zoomBy(1 / step);
  })->setIcon(icon(Icon::ZoomOut));
  makeAction(zoomActions_, tr("Zoom &In"),
             {QKeySequence("Shift+Up"), QKeySequence("Ctrl++"), QKeySequence("Ctrl+=")},
             [this] { canvas_->zoomBy(step); })
      ->setIcon(icon(Icon::ZoomIn));
  makeAction(zoomActions_, tr("Actual &Size"), {QKeySequence("Shift+Backspace"), QKeySequence("Ctrl+0")},
             [this] { canvas_->zoomBy(1 / state_.camera().scale); });
  makeAction(zoomActions_, tr("&Fit"), {Qt::Key_Space}, [this] {
    if (!state_.scene()) return;
    Camera camera = state_.camera();
    camera.fit(state_.scene()->diagram.bounds);
    state_.setCamera(camera);
  })->setIcon(icon(Icon::Fit));
}

void GraphView::makeSelectionActions() {
  makeAction(selectionActions_, tr("&Copy Names"), {QKeySequence::Copy}, [this] { copyNames(); });
  makeAction(selectionActions_, tr("&Open or Close Group"), {Qt::Key_Return, Qt::Key_Enter},
             [this] { canvas_->toggleSelectedGroup(); });
  makeAction(selectionActions_, tr("Show Only This and Its &Neighbours"), {Qt::Key_F},
             [this] { state_.focusOn(state_.selection().front()); });
  const auto enable = [this] {
    for (QAction* action : selectionActions_) action->setEnabled(!state_.selection().empty());
  };
  connect(&state_, &GraphState::selectionChanged, this, enable);
  enable();
}

QWidget* GraphView::makeHeader() {
  auto* header = new QWidget;
  header->setObjectName("graphHeader");
  auto* row = new QHBoxLayout(header);
  row->setContentsMargins(6, 2, 6, 3);
  row->setSpacing(2);
  for (QAction* action : goActions_ + zoomActions_) {
    if (action->icon().isNull()) continue;
    QToolButton* button = buttonFor(action);
    button->setFocusPolicy(Qt::NoFocus);  // Each has a key.
    row->addWidget(button);
  }
  constexpr int afterBackAndForward = 2;
  row->insertWidget(afterBackAndForward, new Breadcrumbs(state_), 1);
  return header;
}

void GraphView::copyNames() const {
  QStringList names;
  for (const Target& target : state_.selection()) names << shown(state_.document()->nameOf(target));
  QGuiApplication::clipboard()->setText(names.join(u'\n'));
}

}  // namespace opscope::gui
