#include "window/inspector/run_panel.h"

#include <QAction>
#include <QFileInfo>
#include <QSplitter>
#include <QToolButton>
#include <QVBoxLayout>

#include "base/text.h"
#include "window/inspector/tensor_viewer.h"
#include "window/panels/icons.h"
#include "window/panels/property_view.h"

namespace opscope::gui {
namespace {

QString sentence(const std::vector<std::string>& notes) {
  QString text = shown(joined(notes, "; "), 600);
  return text.isEmpty() ? text : text[0].toUpper() + text.mid(1) + ".";
}

}  // namespace

RunPanel::RunPanel(RunState& state, QWidget* parent)
    : QWidget(parent),
      state_(state),
      viewer_(new TensorViewer),
      beside_(new TensorViewer),
      sources_(new PropertyView) {
  setObjectName("runPanel");
  beside_->setObjectName("viewerBeside");
  beside_->hide();
  makeActions();
  auto* splitter = new QSplitter;
  splitter->setChildrenCollapsible(false);
  for (QWidget* part : std::initializer_list<QWidget*>{viewer_, makeWhy()}) splitter->addWidget(part);
  splitter->insertWidget(0, beside_);
  splitter->setSizes({1000, 1000, 560});
  auto* whole = new QHBoxLayout(this);
  whole->setContentsMargins({});
  whole->addWidget(splitter);
  setFocusProxy(viewer_);

  for (TensorViewer* viewer : {viewer_, beside_}) {
    connect(viewer, &TensorViewer::failed, this, &RunPanel::failed);
    connect(viewer, &TensorViewer::whyAsked, &state, &RunState::explain);
    connect(viewer, &TensorViewer::iterationChosen, &state, &RunState::showIteration);
    connect(viewer, &TensorViewer::zeroingAsked, this,
            [this](const TensorRef& tensor, const std::string& part) {
              state_.feed({{"", tensor, {.kind = InputSource::Kind::Zeroed, .numbers = part}}});
              state_.runSelection();
            });
  }
  connect(&state, &RunState::inputsListed, this, &RunPanel::showModel);
  connect(&state, &RunState::labelsChanged, this, &RunPanel::showModel);
  connect(&state, &RunState::shownChanged, this, &RunPanel::showTensors);
  state.setWatched(false);
  showModel();
  showTensors();
}

void RunPanel::makeActions() {
  const auto make = [this](const QString& text, const QString& brief, const char* name, const char* keys) {
    auto* action = new QAction(text, this);
    action->setIconText(brief);
    action->setObjectName(name);
    action->setShortcut(QKeySequence(keys));
    action->setToolTip(QString("%1 (%2)").arg(QString(text).remove(u'&'), keys));
    return action;
  };
  why_ = make("&Why This Value?", "Why?", "why", "Ctrl+Y");
  back_ = make("Step &Back Along the Largest Term", "Step back", "stepBack", "Ctrl+B");
  operands_ = make("The Node's &Inputs Beside It", "Inputs", "operands", "Ctrl+Shift+I");
  pin_ = make("&Pin This Tensor", "Pin", "pin", "Ctrl+P");
  operands_->setCheckable(true);
  pin_->setCheckable(true);
  for (QAction* action : {why_, operands_, pin_}) viewer_->addButton(action);
  connect(why_, &QAction::triggered, viewer_, &TensorViewer::askWhy);
  connect(back_, &QAction::triggered, this, [this] {
    const ValueOrigin::Source source = state_.onShow().origin.value().mainSource().value();
    state_.explain(source.tensor, source.flatIndex);
  });
  connect(operands_, &QAction::triggered, this, [this](bool shows) {
    if (shows) pin_->setChecked(false);
    state_.setShowsOperands(shows);
    shows ? showBeside() : beside_->setVisible(pin_->isChecked());
  });
  connect(pin_, &QAction::triggered, this, &RunPanel::pin);
}

QWidget* RunPanel::makeWhy() {
  sources_->setObjectName("whySources");
  sources_->setAccessibleName("Why this value");
  connect(sources_, &PropertyView::followed, this, [this](const SheetLink& link) {
    state_.explain(std::get<ElementLink>(link).tensor, std::get<ElementLink>(link).flatIndex);
  });
  auto* column = new QVBoxLayout(whyPane_ = new QWidget);
  column->setContentsMargins(0, 0, 0, 4);
  column->setSpacing(0);
  column->addWidget(sources_, 1);
  column->addWidget(buttonFor(back_), 0, Qt::AlignHCenter);
  return whyPane_;
}

void RunPanel::showModel() {
  setEnabled(state_.model() != nullptr);
  const std::string path = state_.model() ? state_.model()->path : "";
  const bool isOther = std::exchange(modelPath_, path) != path;
  for (TensorViewer* viewer : {viewer_, beside_}) {
    viewer->setLabels(state_.labels());
    if (isOther) viewer->setFolder(QFileInfo(QString::fromStdString(path)).path());
  }
}

void RunPanel::showTensors() {
  const RunState::Shown& now = state_.onShow();
  now.entries.empty() ? viewer_->showMessage(now.message)
                      : viewer_->showEntries(now.entries, sentence(now.notes));
  whyPane_->setVisible(now.origin.has_value());
  if (now.origin)
    sources_->setSheet(whyProperties(*state_.model(), now.entries[0].tensor.value(), *now.origin));
  back_->setEnabled(now.origin && now.origin->mainSource());
  showBeside();
}

void RunPanel::showBeside() {
  if (pin_->isChecked()) return;
  const std::vector<ViewerEntry>& operands = state_.onShow().operands;
  operands.empty() ? beside_->showMessage("No inputs to show.") : beside_->showEntries(operands);
  beside_->setVisible(operands_->isChecked() || !operands.empty());
}

// It outlasts the run, so it can no longer be asked about.
void RunPanel::pin(bool pins) {
  if (!pins) return showBeside();
  ViewerEntry entry = viewer_->entry();
  entry.name = "Pinned: " + entry.name;
  entry.tensor.reset();
  operands_->setChecked(false);
  state_.setShowsOperands(false);
  beside_->showEntries({entry});
  beside_->show();
}

bool RunPanel::busy() const {
  return state_.activity() != RunState::Activity::Idle || viewer_->busy() || beside_->busy();
}

}  // namespace opscope::gui
