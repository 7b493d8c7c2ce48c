#include "window/inspector/run_panel.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QFileInfo>
#include <QProgressBar>
#include <QPushButton>
#include <QSplitter>
#include <array>

#include "base/text.h"
#include "formats/formats.h"
#include "window/inspector/input_editor.h"
#include "window/inspector/tensor_viewer.h"

namespace opscope::gui {
namespace {

QString sentence(const std::vector<std::string>& notes) {
  QString text = shown(joined(notes, "; "), 600);
  return text.isEmpty() ? text : text[0].toUpper() + text.mid(1) + ".";
}

}  // namespace

RunPanel::RunPanel(RunState& state, QWidget* parent)
    : QWidget(parent), state_(state), viewer_(new TensorViewer) {
  setObjectName("runPanel");
  auto* left = new QWidget;
  auto* column = new QVBoxLayout(left);
  column->setContentsMargins(0, 0, 8, 0);
  column->setSpacing(4);
  column->addLayout(makeButtons());
  column->addWidget(makeProgress());
  column->addWidget(new InputEditor(state), 1);
  column->addSpacing(4);
  column->addWidget(makeFollowSwitch());
  viewer_->setContentsMargins(8, 0, 0, 0);
  auto* splitter = new QSplitter;
  splitter->addWidget(left);
  splitter->addWidget(viewer_);
  splitter->setStretchFactor(1, 1);
  splitter->setSizes({280, 900});
  auto* whole = new QHBoxLayout(this);
  whole->setContentsMargins(8, 6, 8, 6);
  whole->addWidget(splitter);

  connect(viewer_, &TensorViewer::failed, this, &RunPanel::failed);
  connect(&state, &RunState::inputsListed, this, &RunPanel::showModel);
  connect(&state, &RunState::inputsListed, left,
          [this, left] { left->setHidden(state_.model() && !hasGraph(*state_.model())); });
  connect(&state, &RunState::shownChanged, this, &RunPanel::showTensors);
  state.setWatched(false);
  showModel();
  showTensors();
}

QLayout* RunPanel::makeButtons() {
  const auto isRunning = [this] { return state_.activity() == RunState::Activity::Running; };
  auto* run = new QPushButton("Run");
  run->setObjectName("runButton");
  run->setToolTip("Compute the selection, or with none the model's outputs (Ctrl+R)");
  connect(run, &QPushButton::clicked, this,
          [this, isRunning] { isRunning() ? state_.cancel() : state_.runSelection(); });
  connect(&state_, &RunState::activityChanged, run,
          [run, isRunning] { run->setText(isRunning() ? "Stop" : "Run"); });

  auto* runAll = new QPushButton("Run all");
  runAll->setObjectName("runAllButton");
  runAll->setToolTip("Compute every node, and mark each with its range of values");
  connect(runAll, &QPushButton::clicked, &state_, &RunState::runAll);

  static constexpr std::array devices{"cpu", "cuda"};
  auto* device = new QComboBox;
  device->setObjectName("devicePicker");
  device->setAccessibleName("Device");
  for (const char* name : devices) device->addItem(QString(name).toUpper(), name);
  connect(device, &QComboBox::activated, this, [this](int index) { state_.setDevice(devices.at(index)); });
  connect(&state_, &RunState::invalidated, device,
          [this, device] { device->setCurrentIndex(device->findData(shown(state_.device()))); });

  auto* buttons = new QHBoxLayout;
  for (QWidget* control : std::initializer_list<QWidget*>{run, runAll, device}) buttons->addWidget(control);
  return buttons;
}

QWidget* RunPanel::makeProgress() {
  auto* progress = new QProgressBar;
  progress->setTextVisible(false);
  progress->setFixedHeight(4);
  QSizePolicy keepsItsPlace = progress->sizePolicy();
  keepsItsPlace.setRetainSizeWhenHidden(true);
  progress->setSizePolicy(keepsItsPlace);
  progress->hide();
  connect(&state_, &RunState::activityChanged, progress, [this, progress] {
    progress->setMaximum(0);
    progress->setVisible(state_.activity() != RunState::Activity::Idle);
  });
  connect(&state_.job(), &Job::progressed, progress, [progress](const QString& /*stage*/, double fraction) {
    progress->setMaximum(fraction < 0 ? 0 : 100);
    progress->setValue(static_cast<int>(fraction * 100));
  });
  return progress;
}

QWidget* RunPanel::makeFollowSwitch() {
  auto* follow = new QCheckBox("Follow the selection");
  follow->setObjectName("followSelection");
  follow->setToolTip("After the first run, show the tensor of whatever is selected");
  follow->setChecked(state_.followsSelection());
  connect(follow, &QCheckBox::toggled, &state_, &RunState::setFollowsSelection);
  return follow;
}

void RunPanel::showModel() {
  setEnabled(state_.model() != nullptr);
  viewer_->setLabels(state_.labels());
  const std::string path = state_.model() ? state_.model()->path : "";
  if (std::exchange(modelPath_, path) != path)
    viewer_->setFolder(QFileInfo(QString::fromStdString(path)).path());
}

void RunPanel::showTensors() {
  const RunState::Shown& now = state_.onShow();
  now.entries.empty() ? viewer_->showMessage(now.message)
                      : viewer_->showEntries(now.entries, sentence(now.notes));
}

bool RunPanel::busy() const { return state_.activity() != RunState::Activity::Idle || viewer_->busy(); }

}  // namespace opscope::gui
