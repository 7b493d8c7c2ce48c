#pragma once

#include <QObject>

#include "window/models/graph_state.h"

namespace opscope::gui {

class RunState;

// Hunts for where NaN or Inf starts, with the inputs of `run`. It ends with the culprit selected, and its
// result and inputs in the viewer.
class NanFinder : public QObject {
  Q_OBJECT

 public:
  NanFinder(GraphState& state, RunState& run, QObject* parent);

  void start(DType roundTo);
  Job& job() { return job_; }

 Q_SIGNALS:
  void reported(const std::vector<Finding>& findings);
  void showingTensors();

 private:
  GraphState& state_;
  RunState& run_;
  Job job_{this};
};

}  // namespace opscope::gui
