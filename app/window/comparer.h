#pragma once

#include <QObject>

#include "window/models/graph_state.h"

namespace opscope {
struct TensorPair;
}

namespace opscope::gui {

class RunState;

// Compares the model in `a` with another that it opens in `b`, on the inputs of `run`, and again when
// those change. It paints the errors on both graphs, and links their selections through the paired tensors.
class Comparer : public QObject {
  Q_OBJECT

 public:
  Comparer(GraphState& a, GraphState& b, RunState& run, QObject* parent);

  void open(const std::string& path);
  void reload();
  void stop();
  QList<Job*> jobs() { return {&opening_, &comparing_, &fetching_}; }

 Q_SIGNALS:
  void reported(const std::vector<Finding>& findings);
  void showingTensors();

 private:
  struct Outcome;

  void compare();
  void showOutcome();
  void followSelection(GraphState& from);
  void showPair(const TensorPair& pair);
  void shareOptions();

  GraphState& a_;
  GraphState& b_;
  RunState& run_;
  std::shared_ptr<const Outcome> outcome_;
  bool linking_ = false;
  Job opening_{this};
  Job comparing_{this};
  Job fetching_{this};
};

}  // namespace opscope::gui
