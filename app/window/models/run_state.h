#pragma once

#include <QObject>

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
    std::vector<std::string> notes;  // Where their inputs came from.
    QString message;                 // In place of entries.
  };

  explicit RunState(QObject* parent = nullptr);

  const ModelPtr& model() const { return model_; }
  const std::vector<InputChoice>& inputs() const { return inputs_; }
  bool generatesInputs() const;
  const std::vector<std::string>& labels() const { return labels_; }
  const std::string& device() const { return options_.execution.device; }
  bool followsSelection() const { return followsSelection_; }
  Activity activity() const { return job_.busy() ? stage_ : Activity::Idle; }
  const Shown& onShow() const { return shown_; }
  // For everything that runs the model. A change of model, inputs or device makes a new one.
  const WorkbenchPtr& workbench();
  Job& job() { return job_; }

  // A null model empties it. Inputs that the user has set stay where their names still exist.
  void setModel(const ModelPtr& model, GraphId root, const Signature* signature, const DimSizes& dims);
  void adopt(const RunSetup& setup);  // Which is for the model that it has.
  void setInput(size_t row, const std::optional<InputSource>& source, const std::string& fault = {});
  // Adds a tensor to the inputs, so that the user can feed it and cut the graph there.
  void offerFeed(const TensorRef& tensor);
  void setDevice(const std::string& device);

  // What a run computes. With nothing selected, that is the model's outputs.
  void setSelection(const std::vector<TensorRef>& tensors);
  void setFollowsSelection(bool follows) { followsSelection_ = follows; }
  void setWatched(bool watched) { watched_ = watched; }  // The selection is followed only while it is.
  void runSelection() { compute(Request::Selection); }
  void runAll() {
    compute(Request::EveryNode);
  }  // Also computes every tensor of the root graph, for the marks.
  void cancel() { job_.cancel(); }

  // For tensors from elsewhere, such as a weight or a comparison.
  void show(std::vector<ViewerEntry> entries, std::vector<std::string> notes = {});

 Q_SIGNALS:
  void inputsListed();  // There are other rows, or another model.
  void inputChanged();
  void invalidated();  // The model, an input or the device has changed, so nothing that was computed holds.
  void activityChanged();
  void shownChanged();
  void marksAdded(const std::vector<TensorMark>& marks);
  void failedAt(const std::string& node);  // A run that the user asked for gave nothing but errors.

 private:
  enum class Request : uint8_t { Followed, Selection, EveryNode };

  void invalidate();
  void compute(Request request);
  void mark(bool everyNode);
  void setShown(Shown next);

  ModelPtr model_;
  RunOptions options_;
  std::vector<InputChoice> inputs_;
  std::vector<std::string> labels_;
  std::vector<TensorRef> outputs_;
  std::vector<TensorRef> selection_;
  WorkbenchPtr workbench_;
  Shown shown_;
  Activity stage_ = Activity::Running;  // Of the job, while it is busy.
  bool hasRun_ = false;
  bool followsSelection_ = true;
  bool watched_ = true;
  Job job_{this};
};

}  // namespace opscope::gui
