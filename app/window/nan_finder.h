#pragma once

#include <QObject>

#include "window/models/graph_state.h"

namespace opscope::gui {

class RunPanel;

// Hunts for where NaN or Inf starts, with the run panel's inputs. It ends with the culprit selected, and its
// result and inputs in the viewer.
class NanFinder : public QObject {
  Q_OBJECT

 public:
  NanFinder(GraphState& state, RunPanel& panel, QObject* parent);

  void start(DType roundTo);
  Job& job() { return job_; }

 Q_SIGNALS:
  void reported(const std::vector<std::string>& lines);
  void showingTensors();

 private:
  GraphState& state_;
  RunPanel& panel_;
  Job job_{this};
};

}  // namespace opscope::gui
