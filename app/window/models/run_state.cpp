#include "window/models/run_state.h"

#include <QScopedValueRollback>

#include "formats/formats.h"
#include "runner/inputs.h"
#include "runner/names.h"

namespace opscope::gui {
namespace {

constexpr const char* invitation = "Select a node, an edge or a region, and press Ctrl+R to see its tensor.";
// Each result in the viewer's list holds its memory on the device. The rest of a huge selection shows as
// marks.
constexpr size_t mostListed = 64;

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
                       .fallback = input.hasDefault ? InputChoice::Fallback::Default
                                   : model.graphs[root].values[input.value].sample
                                       ? InputChoice::Fallback::Sample
                                       : InputChoice::Fallback::Generated,
                       .minor = input.hasDefault});
  }
  std::stable_partition(choices.begin(), choices.end(),
                        [](const InputChoice& choice) { return !choice.minor; });
  return choices;
}

}  // namespace

RunState::RunState(QObject* parent) : QObject(parent), shown_{.message = invitation} {
  options_.execution.cacheBytes = INT64_MAX;  // The engine knows how much there is room for.
  connect(&job_, &Job::busyChanged, this, &RunState::activityChanged);
  connect(&job_, &Job::failed, this, [this](const QString& message) {
    if (stage_ == Activity::Running) setShown({.message = message});
  });
}

bool RunState::generatesInputs() const {
  if (workbench_ && workbench_->hasGeneratedInputs()) return true;  // A sample may not fit the sizes.
  return std::ranges::any_of(inputs_, [](const InputChoice& input) {
    return input.source ? input.source->kind == InputSource::Kind::Random
                        : input.fallback == InputChoice::Fallback::Generated;
  });
}

const WorkbenchPtr& RunState::workbench() {
  if (!workbench_) workbench_ = std::make_shared<Workbench>(model_, options_, inputs_, outputs_);
  return workbench_;
}

void RunState::setModel(const ModelPtr& model, GraphId root, const Signature* signature,
                        const DimSizes& dims) {
  const bool sameFile = model && model_ && model->path == model_->path;
  std::vector<InputChoice> choices;
  outputs_.clear();
  if (model) {
    choices = inputChoices(*model, root, signature, dims);
    for (const NamedTensor& output : modelOutputs(*model, root, signature)) outputs_.push_back(output.ref);
  }
  for (const InputChoice& earlier : inputs_) {
    if (!sameFile || !earlier.source || !earlier.fault.empty()) continue;
    if (const auto same = std::ranges::find(choices, earlier.name, &InputChoice::name);
        same != choices.end()) {
      same->source = earlier.source;
    } else if (model == model_ && root == options_.root) {
      choices.push_back(earlier);
    }
  }
  if (!sameFile) labels_.clear();
  model_ = model;
  options_.root = root;
  options_.dims = dims;
  inputs_ = std::move(choices);
  selection_.clear();
  hasRun_ = false;
  Q_EMIT inputsListed();
  invalidate();
}

void RunState::adopt(const RunSetup& setup) {
  options_ = setup.options;
  labels_ = setup.labels;
  for (const ChosenInput& input : setup.inputs) {
    if (std::ranges::count(inputs_, input.tensor, &InputChoice::tensor) == 0) offerFeed(input.tensor);
    std::ranges::find(inputs_, input.tensor, &InputChoice::tensor)->source = input.source;
  }
  Q_EMIT inputsListed();
  invalidate();
}

void RunState::setInput(size_t row, const std::optional<InputSource>& source, const std::string& fault) {
  InputChoice& input = inputs_.at(row);
  // A file that is chosen again may have been rewritten.
  const bool isFile = source && source->kind == InputSource::Kind::File;
  if (!isFile && input.source == source && input.fault == fault) return;
  input.source = source;
  input.fault = fault;
  Q_EMIT inputChanged();
  invalidate();
}

void RunState::offerFeed(const TensorRef& tensor) {
  auto offered = std::ranges::find(inputs_, tensor, &InputChoice::tensor);
  if (offered == inputs_.end()) {
    offered = inputs_.insert(offered, {qualifiedName(*model_, tensor), tensor, "cuts the graph here",
                                       InputChoice::Fallback::Upstream});
  }
  offered->minor = false;
  std::rotate(inputs_.begin(), offered, offered + 1);
  Q_EMIT inputsListed();
}

void RunState::setDevice(const std::string& device) {
  if (std::exchange(options_.execution.device, device) != device) invalidate();
}

void RunState::invalidate() {
  job_.cancel();
  workbench_.reset();
  setShown({.message = model_ && !hasGraph(*model_) ? "Select a tensor to see its values."
                       : hasRun_                    ? "The inputs have changed. Press Ctrl+R to run again."
                                                    : invitation});
  Q_EMIT invalidated();
}

void RunState::setSelection(const std::vector<TensorRef>& tensors) {
  const bool differs = std::exchange(selection_, tensors) != tensors;
  if (differs && !tensors.empty() && hasRun_ && followsSelection_ && watched_) compute(Request::Followed);
}

void RunState::compute(Request request) {
  if (!model_) return;
  hasRun_ = true;
  stage_ = Activity::Running;
  const std::vector<TensorRef>& tensors = selection_.empty() ? outputs_ : selection_;
  const std::vector<TensorRef> listed(tensors.end() - std::min(tensors.size(), mostListed), tensors.end());
  job_.start([bench = workbench(), listed](const Task& task) { return bench->run(listed, task); },
             [this, request](Workbench::Results results) {
               setShown({std::move(results.entries), std::move(results.notes)});
               // Selecting the node at every click would keep the user from all that comes after it.
               if (request != Request::Followed && !results.failedNode.empty()) {
                 const QScopedValueRollback unfollowed(watched_, false);
                 Q_EMIT failedAt(results.failedNode);
               }
               mark(request == Request::EveryNode);
             });
  Q_EMIT activityChanged();
}

void RunState::mark(bool everyNode) {
  stage_ = Activity::Marking;
  job_.start([bench = workbench(), everyNode](const Task& task) { return bench->marks(everyNode, task); },
             [this](const std::vector<TensorMark>& marks) { Q_EMIT marksAdded(marks); });
}

void RunState::show(std::vector<ViewerEntry> entries, std::vector<std::string> notes) {
  if (activity() == Activity::Running) job_.cancel();
  setShown({std::move(entries), std::move(notes)});
}

void RunState::setShown(Shown next) {
  shown_ = std::move(next);
  Q_EMIT shownChanged();
}

}  // namespace opscope::gui
