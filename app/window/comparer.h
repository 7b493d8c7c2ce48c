#pragma once

#include "window/compare_settings.h"
#include "window/nan_finder.h"

namespace opscope {
struct TensorPair;
}

namespace opscope::gui {

struct ComparisonOutcome;

// Compares the model in `a` with another that it opens in `b`, on the inputs of `run`, and again when
// those change. It paints the errors on both graphs, and links their selections through the paired tensors.
class Comparer : public QObject {
  Q_OBJECT

 public:
  Comparer(GraphState& a, GraphState& b, RunState& run, FindingList& findings, QObject* parent);

  void open(const std::string& path);
  void reload();
  void stop();
  void editSettings(QWidget* parent);
  void compareStructure();
  void rank();
  std::string commandLine() const;  // Empty until there is a verdict.

  QList<Job*> jobs() { return {&opening_, &comparing_, &matching_, &fetching_}; }

 Q_SIGNALS:
  void showingTensors();
  void reportable(const ReportWriter& write);

 private:
  void load(const std::string& path, const GraphState::View& view);
  void compare();
  void showOutcome();
  void followSelection(GraphState& from);
  void showPair(const TensorPair& pair);
  void shareOptions();

  GraphState& a_;
  GraphState& b_;
  RunState& run_;
  FindingList& findings_;
  CompareSettings settings_;
  std::shared_ptr<const ComparisonOutcome> outcome_;
  std::array<OverlayPtr, 2> gains_;
  bool linking_ = false;
  Job opening_{this};
  Job comparing_{this};
  Job matching_{this};  // The structures, or the ranking.
  Job fetching_{this};
};

}  // namespace opscope::gui
