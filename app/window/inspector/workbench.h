#pragma once

#include "inputs/input_source.h"
#include "runner/session.h"
#include "window/inspector/tensor_summary.h"

namespace opscope::gui {

// What the graph shows on a node once its tensor has been computed.
struct TensorMark {
  TensorRef tensor;
  Statistics statistics;
  std::vector<int64_t> histogram;  // A few bins over [min, max].
};

// All that decides a run's numbers, with the input files not yet read.
struct RunSetup {
  struct Feed {
    std::string name;
    TensorRef tensor;
    InputSource source;
    std::string fault;  // Why the user's entry cannot be used.
  };

  ModelPtr model;
  RunOptions options;  // Without feeds.
  std::vector<Feed> feeds;

  // Reads the files, which may be slow. Adds a line to `notes` for each input that was made up or prepared.
  RunOptions load(std::vector<std::string>& notes) const;
};

// As summarizeNotes, but several generated inputs share one line.
std::vector<std::string> briefNotes(const Session& session);

// The session behind the run panel, which keeps results from click to click. It is used on one worker thread.
class Workbench {
 public:
  struct Results {
    std::vector<ViewerEntry> entries;
    std::vector<std::string> notes;
  };

  explicit Workbench(RunSetup setup) : setup_(std::move(setup)) {}

  Results run(const std::vector<TensorRef>& tensors, const Task& task);
  // Lowers every node of the root graph that can run, so that `marks` covers them.
  void lowerAll(const Task& task);
  // For the tensors that the runs so far have passed through.
  std::vector<TensorMark> marks(const Task& task);

 private:
  Session& session();

  RunSetup setup_;
  std::unique_ptr<Session> session_;
  std::vector<std::string> inputNotes_;
  std::map<TensorRef, TensorMark> marks_;
};

}  // namespace opscope::gui
