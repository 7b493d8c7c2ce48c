#include "window/models/run_state.h"

#include <QScopedValueRollback>

#include "base/text.h"
#include "formats/formats.h"
#include "inputs/image_presets.h"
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
  if (!workbench_)
    workbench_ = std::make_shared<Workbench>(model_, options_, inputs_, outputs_, inference_, runtime_);
  return workbench_;
}

void RunState::setModel(const ModelPtr& model, GraphId root, const Signature* signature, const DimSizes& dims,
                        std::shared_ptr<const Inference> inference, std::vector<Labels> labels) {
  const bool sameFile = model && model_ && model->path == model_->path;
  std::vector<InputChoice> choices;
  outputs_.clear();
  if (model) {
    choices = inputChoices(*model, root, signature, dims);
    for (const NamedTensor& output : modelOutputs(*model, root, signature)) outputs_.push_back(output.ref);
  }
  for (const InputChoice& earlier : inputs_) {
    if (!sameFile || !earlier.source || !earlier.fault.empty()) continue;
    if (earlier.fallback == InputChoice::Fallback::Upstream) {
      if (model == model_ && root == options_.root) choices.push_back(earlier);
    } else if (const auto same = std::ranges::find(choices, earlier.name, &InputChoice::name);
               same != choices.end()) {
      same->source = earlier.source;
    }
  }
  if (!sameFile) labelsFile_.clear();
  if (!sameFile)
    runtime_.name.clear();  // Another file is given to a runtime only when the user asks for that.
  if (!labelsFile_.empty()) labels.insert(labels.begin(), labels_.front());
  labels_ = std::move(labels);
  inference_ = std::move(inference);
  model_ = model;
  signature_ = signature;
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
  runtime_ = setup.runtime;
  if (!setup.labels.names.empty()) chooseLabels(setup.labels);
  feed(setup.inputs);
}

std::vector<ChosenInput> RunState::chosenInputs() const {
  std::vector<ChosenInput> chosen;
  for (const InputChoice& input : inputs_) {
    if (input.source && input.fault.empty()) chosen.push_back({input.name, input.tensor, *input.source});
  }
  return chosen;
}

ImageOptions RunState::imageOptionsFor(const TensorRef& input) const {
  for (const ChosenInput& earlier : chosenInputs()) {
    if (earlier.tensor == input && isImageFile(earlier.source.path)) return earlier.source.image;
  }
  // Hardly any model from PyTorch takes 0 to 255. Most take ImageNet's range, and Ultralytics' take 0 to 1.
  const auto says = [&](const char* word) {
    return std::ranges::any_of(model_->properties,
                               [&](const auto& property) { return mentions(property.second, {word}); });
  };
  const TensorType& type = valueAt(*model_, input).declared;
  const bool takesColours =
      isFloat(type.dtype) && type.shape && type.shape->size() == 4 && (*type.shape)[1] == Dim(3);
  if (!takesColours || (model_->formatId != "pt2" && !says("pytorch"))) return {};
  const ImagePreset& preset = says("ultralytics") ? imagePresets[1] : imagePresets.back();
  return {.mean = parseNumberList(preset.mean), .scale = parseNumberList(preset.scale)};
}

void RunState::chooseLabels(Labels labels) {
  if (!std::exchange(labelsFile_, labels.source).empty()) labels_.erase(labels_.begin());
  labels_.insert(labels_.begin(), std::move(labels));
  Q_EMIT labelsChanged();
}

void RunState::setInput(size_t row, const std::optional<InputSource>& source, const std::string& fault) {
  InputChoice& input = inputs_.at(row);
  // A file that is chosen again may have been rewritten.
  const bool isFile = source && source->kind == InputSource::Kind::File;
  if (!isFile && input.source == source && input.fault == fault) return;
  input.source = source;
  input.fault = fault;
  if (!source && input.fallback == InputChoice::Fallback::Upstream)
    inputs_.erase(inputs_.begin() + static_cast<ptrdiff_t>(row));
  Q_EMIT inputChanged();
  invalidate();
}

void RunState::feed(const std::vector<ChosenInput>& inputs) {
  for (const ChosenInput& input : inputs) {
    auto row = std::ranges::find_if(inputs_, [&](const InputChoice& choice) {
      return choice.tensor == input.tensor &&
             (choice.source && choice.source->isEdit() ? choice.source == input.source
                                                       : !input.source.isEdit());
    });
    if (row == inputs_.end()) {
      const Inference* known = inference_ ? inference_->find(input.tensor.scope) : nullptr;
      const auto firstOwn = std::ranges::find_if(inputs_, [](const InputChoice& choice) {
        return choice.fallback != InputChoice::Fallback::Upstream;
      });
      row = inputs_.insert(firstOwn, {qualifiedName(*model_, input.tensor), input.tensor,
                                      known != nullptr ? known->types[input.tensor.value].toString() : "",
                                      InputChoice::Fallback::Upstream});
    }
    row->source = input.source;
    row->fault.clear();
  }
  Q_EMIT inputsListed();
  invalidate();
}

void RunState::setDevice(const std::string& device) {
  const bool isRuntime = std::ranges::count(allRuntimes, device, &Runtime::name) > 0;
  if (device == (runtime_.name.empty() ? options_.execution.device : runtime_.name)) return;
  runtime_.name = isRuntime ? device : "";
  options_.execution.device = isRuntime ? "cpu" : device;
  invalidate();
}

void RunState::invalidate() {
  job_.cancel();
  workbench_.reset();
  marksGiven_ = 0;
  hasGivenChanges_ = false;
  setShown({.message = model_ && !hasGraph(*model_) ? "Select a tensor to see its values."
                       : hasRun_                    ? "The inputs have changed. Press Ctrl+R to run again."
                                                    : invitation});
  Q_EMIT invalidated();
}

void RunState::setSelection(const std::vector<TensorRef>& tensors) {
  const bool differs = std::exchange(selection_, tensors) != tensors;
  // The nodes of one loop's body stay at its iteration.
  if (differs && (tensors.empty() || shown_.entries.empty() || !shown_.entries[0].tensor ||
                  tensors[0].scope != shown_.entries[0].tensor->scope || tensors[0].scope.calls.empty()))
    iteration_ = 0;
  if (differs && !tensors.empty() && hasRun_ && followsSelection_ && watched_) compute(Request::Followed);
}

void RunState::setShowsOperands(bool shows) {
  if (std::exchange(showsOperands_, shows) != shows && shows && hasRun_) compute(Request::Followed);
}

void RunState::showIteration(const TensorRef& tensor, int64_t iteration) {
  selection_ = {tensor};
  iteration_ = iteration;
  compute(Request::Followed);
}

void RunState::explain(const TensorRef& tensor, int64_t flatIndex) {
  {
    const QScopedValueRollback unfollowed(watched_, false);
    Q_EMIT steppedTo(tensor);
  }
  selection_ = {tensor};
  compute(Request::Followed, flatIndex);
}

void RunState::compute(Request request, std::optional<int64_t> explained) {
  if (!model_) return;
  hasRun_ = true;
  stage_ = Activity::Running;
  const std::vector<TensorRef>& tensors = selection_.empty() ? outputs_ : selection_;
  const std::vector<TensorRef> listed(tensors.data(), tensors.data() + std::min(tensors.size(), mostListed));
  job_.start([bench = workbench(), listed, extras = Workbench::Extras{iteration_, showsOperands_, explained}](
                 const Task& task) { return bench->run(listed, extras, task); },
             [this, request](Workbench::Results results) {
               const std::string message = results.failedNode.empty() ? "" : results.entries[0].message;
               setShown({std::move(results.entries), std::move(results.notes), std::move(results.operands),
                         std::move(results.origin)});
               if (!results.failedNode.empty()) Q_EMIT runFailed(results.failedNode, message);
               // Selecting the node at every click would keep the user from all that comes after it.
               if (request != Request::Followed && !results.failedNode.empty()) {
                 const QScopedValueRollback unfollowed(watched_, false);
                 Q_EMIT failedAt(results.failedNode);
               }
               mark(request == Request::EveryNode);
             });
  Q_EMIT runStarted();
  Q_EMIT activityChanged();
}

void RunState::mark(bool everyNode) {
  stage_ = Activity::Marking;
  job_.start([bench = workbench(), everyNode,
              known = marksGiven_](const Task& task) { return bench->marks(everyNode, task, known); },
             [this](const std::vector<TensorMark>& marks) {
               if (!marks.empty()) {
                 marksGiven_ = marks.size();
                 Q_EMIT marksAdded(marks);
               }
               if (!hasGivenChanges_) findChanges();
             });
}

void RunState::findChanges() {
  job_.start([bench = workbench()](const Task& task) { return bench->changes(task); },
             [this](const std::vector<Change>& changes) {
               hasGivenChanges_ = true;
               if (changes.empty()) return;
               Q_EMIT changesFound(changes);
               mark(false);
             });
}

void RunState::show(std::vector<ViewerEntry> entries, std::vector<std::string> notes,
                    std::vector<ViewerEntry> operands) {
  if (activity() == Activity::Running) job_.cancel();
  setShown({std::move(entries), std::move(notes), std::move(operands)});
}

void RunState::setShown(Shown next) {
  shown_ = std::move(next);
  Q_EMIT shownChanged();
}

}  // namespace opscope::gui
