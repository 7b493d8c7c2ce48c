#pragma once

#include <atomic>
#include <mutex>

#include "analysis/changes.h"
#include "analysis/nan/nan_hunt.h"
#include "analysis/runtimes/runtimes.h"
#include "analysis/value_origin.h"
#include "inputs/chosen_inputs.h"
#include "runner/session.h"
#include "window/inspector/tensor_summary.h"
#include "window/models/tensor_mark.h"

namespace opscope::gui {

// A tensor that the user can feed, and what they chose.
struct InputChoice {
  enum class Fallback : uint8_t { Generated, Default, Upstream, Sample };

  std::string name;
  TensorRef tensor;
  std::string type;
  Fallback fallback = Fallback::Generated;  // What happens if they feed nothing.
  bool minor = false;                       // Where there are many such, they are listed on request.
  std::optional<InputSource> source;
  std::string fault;  // Why what the user has typed cannot be used.
};

// One model with one set of inputs, read once, and the session that keeps its results from click to click.
// Any worker thread may call it; they take turns at the session, which outlasts a cancel.
class Workbench {
 public:
  struct Inputs {
    RunOptions options;
    std::vector<std::string> notes;  // A line for each input that was made up or prepared.
  };
  // What else is wanted of the first tensor of a run.
  struct Extras {
    int64_t iteration = 0;  // As in RunOptions.
    bool withOperands = false;
    std::optional<int64_t> explained;  // An element.
  };
  struct Results {
    std::vector<ViewerEntry> entries;
    std::vector<ViewerEntry> operands;  // The inputs of its node.
    std::optional<ValueOrigin> origin;
    std::vector<std::string> notes;
    std::string failedNode;  // If every tensor failed: Error::node of the first.
  };
  struct NanResults {
    NanReport report;
    Results culprit;  // Its result and its inputs. Without one, only the notes.
  };

  Workbench(ModelPtr model, RunOptions options, std::vector<InputChoice> choices = {},
            std::vector<TensorRef> outputs = {}, std::shared_ptr<const Inference> inference = {},
            RuntimeChoice runtime = {});

  // The first call reads the files, which may be slow.
  const Inputs& inputs(const Task& task = Task::none());
  Results run(const std::vector<TensorRef>& tensors, const Task& task) { return run(tensors, {}, task); }
  Results run(const std::vector<TensorRef>& tensors, const Extras& extras, const Task& task);
  // For the tensors that the runs so far have passed through, or for every node of the root graph that can
  // run.
  // Empty if there are no more than the `known` ones.
  std::vector<TensorMark> marks(bool ofEveryNode, const Task& task, size_t known = 0);
  // Where tensors inside the graph are fed or altered: what that changes, as far as the outputs.
  std::vector<Change> changes(const Task& task);
  NanResults findNan(DType roundTo, const Task& task);
  void requireEngine(std::string_view purpose) const;              // Throws if a runtime gives the tensors.
  bool hasGeneratedInputs() const { return hasGeneratedInputs_; }  // For the marks so far.

 private:
  std::unique_lock<std::mutex> takeTurn(const Task& task);
  Results resultsOf(Session& session, const std::vector<TensorRef>& tensors, const Task& task);

  const RuntimeRun* runtimeRun(const Task& task);  // Null for opscope's engine.
  std::vector<ViewerEntry> operandsOf(Session& session, const TensorRef& tensor, const Task& task);
  void addChange(Results& results, const Task& task);
  std::vector<TensorRef> altered() const;
  Session& unaltered(const Task& task);

  const ModelPtr model_;
  const RunOptions options_;
  const std::vector<InputChoice> choices_;
  const std::vector<TensorRef> outputs_;
  const std::shared_ptr<const Inference> inference_;
  const RuntimeChoice runtime_;

  std::atomic<bool> hasGeneratedInputs_ = false;

  std::mutex reading_;
  std::optional<Inputs> inputs_;

  std::mutex turn_;  // Guards the rest.
  std::unique_ptr<Session> session_;
  std::unique_ptr<Session> unaltered_;
  std::optional<RuntimeRun> runtimeRun_;
  bool ranOnlyOutputs_ = true;
  std::map<TensorRef, TensorMark> marks_;
};

using WorkbenchPtr = std::shared_ptr<Workbench>;

}  // namespace opscope::gui
