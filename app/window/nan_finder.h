#pragma once

#include "window/run_link.h"

namespace opscope::gui {

using ReportWriter = std::function<std::string(const Task&)>;  // Gives HTML, on any thread.

// Hunts for where NaN or Inf starts, with the inputs of `run`. It ends with the culprit selected, its path on
// the graph, and its result and inputs in the viewer.
class NanFinder : public QObject {
  Q_OBJECT

 public:
  NanFinder(GraphState& state, RunState& run, const RunLink& link, FindingList& findings, QObject* parent);

  void start(DType roundTo);
  Job& job() { return job_; }

 Q_SIGNALS:
  void showingTensors();
  void reportable(const ReportWriter& write);

 private:
  void show(Workbench::NanResults found, DType roundTo);
  void clearPath();

  GraphState& state_;
  RunState& run_;
  const RunLink& link_;
  FindingList& findings_;
  OverlayPtr path_;
  Job job_{this};
};

}  // namespace opscope::gui
