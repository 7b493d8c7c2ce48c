#include "window/inspector/run_panel.h"

#include <unistd.h>

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QFileInfo>
#include <QProgressBar>
#include <QPushButton>
#include <QSplitter>

#include "base/text.h"
#include "runner/inputs.h"
#include "runner/names.h"
#include "window/inspector/input_editor.h"
#include "window/inspector/tensor_viewer.h"
#include "window/models/job.h"

namespace opscope::gui {
namespace {

constexpr const char* invitation = "Select a node, an edge or a region, and press Ctrl+R to see its tensor.";
// Each result in the viewer's list holds its memory on the device. The rest of a huge selection shows as
// marks.
constexpr size_t mostListed = 64;

int64_t cacheBudget() {
  return std::min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8, int64_t{4} << 30);
}

// Those with defaults come last: old ONNX files list every weight as such an input.
std::vector<InputChoice> inputChoices(const Model& model, GraphId root, const Signature* signature,
                                      const DimSizes& dims) {
  std::vector<InputChoice> choices;
  const std::map<ValueId, TensorType> sized = inputTypes(model.graphs[root], dims);
  for (const ModelInput& input : modelInputs(model, root, signature)) {
    const TensorType& type = sized.contains(input.value) ? sized.at(input.value) : input.type;
    choices.push_back({.name = input.name,
                       .tensor = {{.root = root}, input.value},
                       .type = type.toString(),
                       .fallback = input.hasDefault ? "Default" : "Generated",
                       .minor = input.hasDefault});
  }
  std::stable_partition(choices.begin(), choices.end(),
                        [](const InputChoice& choice) { return !choice.minor; });
  return choices;
}

QString sentence(const std::vector<std::string>& notes) {
  QString text = shown(joined(notes, "; "), 600);
  return text.isEmpty() ? text : text[0].toUpper() + text.mid(1) + ".";
}

}  // namespace

struct RunPanel::State {
  ModelPtr model;
  RunOptions options;
  std::vector<TensorRef> outputs;
  std::vector<TensorRef> selection;
  std::shared_ptr<Workbench> workbench;  // Null until the first run with the current inputs.
  bool hasRun = false;

  Job* running = nullptr;
  InputEditor* inputs = new InputEditor;
  TensorViewer* viewer = new TensorViewer;
  QPushButton* run = new QPushButton("Run");
  QPushButton* runAll = new QPushButton("Run all");
  QComboBox* device = new QComboBox;
  QCheckBox* follow = new QCheckBox("Follow the selection");
  QProgressBar* progress = new QProgressBar;
  bool marking = false;  // The job is past the results, and only computes marks.
};

RunPanel::RunPanel(QWidget* parent) : QWidget(parent), state_(std::make_unique<State>()) {
  setObjectName("runPanel");
  state_->running = new Job(this);
  buildControls();
  connect(state_->inputs, &InputEditor::changed, this, &RunPanel::inputsChanged);
  connect(state_->device, &QComboBox::currentIndexChanged, this, &RunPanel::inputsChanged);
  connect(state_->run, &QPushButton::clicked, this,
          [this] { state_->run->text() == "Run" ? runSelection() : cancel(); });
  connect(state_->viewer, &TensorViewer::failed, this, &RunPanel::failed);
  connect(state_->runAll, &QPushButton::clicked, this, &RunPanel::runAll);
  connect(state_->running, &Job::busyChanged, this, &RunPanel::showBusy);
  connect(state_->running, &Job::progressed, this, [this](const QString& /*stage*/, double fraction) {
    state_->progress->setMaximum(fraction < 0 ? 0 : 100);
    state_->progress->setValue(static_cast<int>(fraction * 100));
  });
  connect(state_->running, &Job::failed, this, [this](const QString& message) {
    if (!state_->marking) state_->viewer->showMessage(message);
  });
  setModel(nullptr, 0, nullptr, {});
}

RunPanel::~RunPanel() { delete state_->running; }

void RunPanel::buildControls() {
  State& state = *state_;
  state.run->setObjectName("runButton");
  state.run->setToolTip("Compute the selection, or with none the model's outputs (Ctrl+R)");
  state.runAll->setObjectName("runAllButton");
  state.runAll->setToolTip("Compute every node, and mark each with its range of values");
  state.device->setObjectName("devicePicker");
  state.device->setAccessibleName("Device");
  state.device->addItems({"CPU", "CUDA"});
  state.follow->setObjectName("followSelection");
  state.follow->setToolTip("After the first run, show the tensor of whatever is selected");
  state.follow->setChecked(true);
  state.progress->setTextVisible(false);
  state.progress->setFixedHeight(4);
  QSizePolicy keepsItsPlace = state.progress->sizePolicy();
  keepsItsPlace.setRetainSizeWhenHidden(true);
  state.progress->setSizePolicy(keepsItsPlace);

  auto* buttons = new QHBoxLayout;
  for (QWidget* control : std::initializer_list<QWidget*>{state.run, state.runAll, state.device})
    buttons->addWidget(control);
  auto* left = new QWidget;
  auto* column = new QVBoxLayout(left);
  column->setContentsMargins(0, 0, 8, 0);
  column->setSpacing(4);
  column->addLayout(buttons);
  column->addWidget(state.progress);
  column->addWidget(state.inputs, 1);
  column->addSpacing(4);
  column->addWidget(state.follow);
  state.viewer->setContentsMargins(8, 0, 0, 0);
  auto* splitter = new QSplitter;
  splitter->addWidget(left);
  splitter->addWidget(state.viewer);
  splitter->setStretchFactor(1, 1);
  splitter->setSizes({280, 900});
  auto* whole = new QHBoxLayout(this);
  whole->setContentsMargins(8, 6, 8, 6);
  whole->addWidget(splitter);
  showBusy(false);
}

void RunPanel::showBusy(bool busy) {
  state_->run->setText(busy && !state_->marking ? "Stop" : "Run");
  state_->progress->setMaximum(0);
  state_->progress->setVisible(busy);
}

void RunPanel::setModel(const ModelPtr& model, GraphId root, const Signature* signature,
                        const DimSizes& dims) {
  State& state = *state_;
  const bool sameFile = model && state.model && model->path == state.model->path;
  std::vector<InputChoice> choices;
  state.outputs.clear();
  if (model) {
    choices = inputChoices(*model, root, signature, dims);
    if (!sameFile) state.viewer->setFolder(QFileInfo(QString::fromStdString(model->path)).path());
    for (const NamedTensor& output : modelOutputs(*model, root, signature))
      state.outputs.push_back(output.ref);
  }
  for (const InputChoice& earlier : state.inputs->choices()) {
    if (!sameFile || !earlier.source || !earlier.fault.empty()) continue;
    const auto same = std::find_if(choices.begin(), choices.end(),
                                   [&](const InputChoice& choice) { return choice.name == earlier.name; });
    if (same != choices.end()) same->source = earlier.source;
    if (same == choices.end() && model == state.model && root == state.options.root)
      choices.push_back(earlier);
  }
  state.model = model;
  state.options = {.root = root, .dims = dims};
  state.selection.clear();
  state.hasRun = false;
  state.inputs->setChoices(std::move(choices));
  setEnabled(model != nullptr);
  inputsChanged();
}

void RunPanel::inputsChanged() {
  state_->running->cancel();
  state_->workbench.reset();
  state_->viewer->showMessage(state_->hasRun ? "The inputs have changed. Press Ctrl+R to run again."
                                             : invitation);
  Q_EMIT marksCleared();
}

RunSetup RunPanel::setup() const {
  RunSetup setup{.model = state_->model, .options = state_->options};
  setup.options.execution.device = state_->device->currentText().toLower().toStdString();
  setup.options.execution.cacheBytes = cacheBudget();
  for (const InputChoice& choice : state_->inputs->choices()) {
    if (choice.source) setup.feeds.push_back({choice.name, choice.tensor, *choice.source, choice.fault});
  }
  return setup;
}

void RunPanel::setSelection(const std::vector<TensorRef>& tensors) {
  const bool differs = std::exchange(state_->selection, tensors) != tensors;
  if (differs && !tensors.empty() && state_->hasRun && state_->follow->isChecked() && isVisible())
    runSelection();
}

void RunPanel::runSelection() {
  compute(state_->selection.empty() ? state_->outputs : state_->selection, false);
}
void RunPanel::runAll() { compute(state_->selection.empty() ? state_->outputs : state_->selection, true); }

void RunPanel::compute(const std::vector<TensorRef>& tensors, bool markAll) {
  State& state = *state_;
  if (!state.model) return;
  if (!state.workbench) state.workbench = std::make_shared<Workbench>(setup());
  state.hasRun = true;
  state.marking = false;
  const std::vector<TensorRef> listed(tensors.end() - std::min(tensors.size(), mostListed), tensors.end());
  const auto mark = [this, markAll, bench = state.workbench] {
    state_->marking = true;
    state_->running->start(
        [bench, markAll](const Task& task) {
          if (markAll) bench->lowerAll(task);
          return bench->marks(task);
        },
        [this](const std::vector<TensorMark>& marks) { Q_EMIT marksAdded(marks); });
  };
  state.running->start(
      [bench = state.workbench, listed](const Task& task) { return bench->run(listed, task); },
      [this, mark](Workbench::Results results) {
        state_->viewer->showEntries(std::move(results.entries), sentence(results.notes));
        mark();
      });
  showBusy(true);
}

void RunPanel::showTensors(std::vector<ViewerEntry> entries, const QString& origin) {
  if (!state_->marking) state_->running->cancel();
  state_->viewer->showEntries(std::move(entries), origin);
}

void RunPanel::showWeight(const QString& name, const Weight& weight, const Quantization& quantization) {
  showTensors({{name.toStdString(), weight, quantization, "stored in the model"}}, {});
}

void RunPanel::offerFeed(const TensorRef& tensor) {
  std::vector<InputChoice> choices = state_->inputs->choices();
  auto offered = std::find_if(choices.begin(), choices.end(),
                              [&](const InputChoice& choice) { return choice.tensor == tensor; });
  if (offered == choices.end()) {
    offered = choices.insert(
        offered, {qualifiedName(*state_->model, tensor), tensor, "cuts the graph here", "Upstream"});
  }
  offered->minor = false;
  std::rotate(choices.begin(), offered, offered + 1);
  state_->inputs->setChoices(std::move(choices));
}

bool RunPanel::busy() const { return state_->running->busy() || state_->viewer->busy(); }
void RunPanel::cancel() { state_->running->cancel(); }

}  // namespace opscope::gui
