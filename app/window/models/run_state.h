#pragma once

#include <QObject>

#include "inputs/matching_inputs.h"
#include "window/models/job.h"
#include "window/models/workbench.h"

namespace opscope::gui {

// How one model is run: its inputs, the device, what is running and the tensors on show. It knows no widget.
class RunState : public QObject {
  Q_OBJECT

 public:
  enum class Activity : uint8_t { Idle, Running, Marking };  // Marking comes after the results are on show.
  struct Shown {
    std::vector<ViewerEntry> entries;
    std::vector<std::string> notes;     // Where their inputs came from.
    std::vector<ViewerEntry> operands;  // To stand beside them.
    std::optional<ValueOrigin> origin;  // Of the first entry's element.
    QString message;                    // In place of entries.
  };

  explicit RunState(QObject* parent = nullptr);

  const ModelPtr& model() const { return model_; }
  const std::vector<InputChoice>& inputs() const { return inputs_; }
  bool generatesInputs() const;
  std::vector<ChosenInput> chosenInputs() const;
  ImageOptions imageOptionsFor(const TensorRef& input) const;  // To start with.
  InputMatcher matcher() const { return {*model_, options_.root, signature_}; }
  const RunOptions& options() const { return options_; }         // Without the feeds.
  const std::vector<Labels>& labels() const { return labels_; }  // The user's come first.
  const std::string& labelsFile() const { return labelsFile_; }
  const std::vector<TensorRef>& selection() const { return selection_; }
  const std::string& device() const { return options_.execution.device; }
  const RuntimeChoice& runtime() const { return runtime_; }
  bool followsSelection() const { return followsSelection_; }
  Activity activity() const { return job_.busy() ? stage_ : Activity::Idle; }
  const Shown& onShow() const { return shown_; }
  // For everything that runs the model. A change of model, inputs or device makes a new one.
  const WorkbenchPtr& workbench();
  Job& job() { return job_; }

  // A null model empties it. Inputs that the user has set stay where their names still exist.
  void setModel(const ModelPtr& model, GraphId root, const Signature* signature, const DimSizes& dims,
                std::shared_ptr<const Inference> inference = {}, std::vector<Labels> labels = {});
  void adopt(const RunSetup& setup);  // Which is for the model that it has.
  void setInput(size_t row, const std::optional<InputSource>& source, const std::string& fault = {});
  // A tensor inside the graph gets a row, as does each alteration. The row goes when its source does.
  void feed(const std::vector<ChosenInput>& inputs);
  void chooseLabels(Labels labels);
  void setDevice(const std::string& device);  // Or a runtime's name.

  // What a run computes. With nothing selected, that is the model's outputs.
  void setSelection(const std::vector<TensorRef>& tensors);
  void setFollowsSelection(bool follows) { followsSelection_ = follows; }
  void setWatched(bool watched) { watched_ = watched; }  // The selection is followed only while it is.
  void runSelection() { compute(Request::Selection); }
  void runAll() {
    compute(Request::EveryNode);
  }  // Also computes every tensor of the root graph, for the marks.
  // Each of these runs what it needs.
  void setShowsOperands(bool shows);
  void showIteration(const TensorRef& tensor, int64_t iteration);
  void explain(const TensorRef& tensor, int64_t flatIndex);
  void markComputed() { mark(false); }  // After others have used the workbench.
  void cancel() { job_.cancel(); }

  // For tensors from elsewhere, such as a weight or a comparison.
  void show(std::vector<ViewerEntry> entries, std::vector<std::string> notes = {},
            std::vector<ViewerEntry> operands = {});

 Q_SIGNALS:
  void inputsListed();  // There are other rows, or another model.
  void inputChanged();
  void invalidated();  // The model, an input or the device has changed, so nothing that was computed holds.
  void runStarted();
  void activityChanged();
  void shownChanged();
  void marksAdded(const std::vector<TensorMark>& marks);
  void labelsChanged();
  void changesFound(const std::vector<Change>& changes);
  void steppedTo(const TensorRef& tensor);  // It is on show, and should be selected.
  void runFailed(const std::string& node, const std::string& message);
  void failedAt(const std::string& node);  // A run that the user asked for gave nothing but errors.

 private:
  enum class Request : uint8_t { Followed, Selection, EveryNode };

  void invalidate();
  void compute(Request request, std::optional<int64_t> explained = {});
  void mark(bool everyNode);
  void findChanges();
  void setShown(Shown next);

  ModelPtr model_;
  const Signature* signature_ = nullptr;
  RunOptions options_;
  RuntimeChoice runtime_;
  std::vector<InputChoice> inputs_;
  std::vector<Labels> labels_;
  std::string labelsFile_;
  std::shared_ptr<const Inference> inference_;
  std::vector<TensorRef> outputs_;
  std::vector<TensorRef> selection_;
  WorkbenchPtr workbench_;
  Shown shown_;
  Activity stage_ = Activity::Running;  // Of the job, while it is busy.
  int64_t iteration_ = 0;
  size_t marksGiven_ = 0;
  bool hasGivenChanges_ = false;
  bool showsOperands_ = false;
  bool hasRun_ = false;
  bool followsSelection_ = true;
  bool watched_ = true;
  Job job_{this};
};

}  // namespace opscope::gui
