#pragma once

#include <QWidget>

#include "window/models/graph_state.h"
#include "window/models/run_state.h"
#include "window/models/timeline.h"

class QComboBox;
class QLabel;
class QLineEdit;

namespace opscope::gui {

class TimelineStrip;

// The timeline of a graph, with what to plot and a filter. It follows the selection, and leads it.
class TimelineBar : public QWidget {
  Q_OBJECT

 public:
  TimelineBar(GraphState& state, RunState& run, QWidget* parent = nullptr);

  TimelineStrip& strip() { return *strip_; }
  void startFilter();

 Q_SIGNALS:
  void timesWanted();
  void foldRequested();

 private:
  Timeline::Plot plot() const;
  void pickPlot();
  void filter();
  void showReadout();

  GraphState& state_;
  Timeline timeline_;
  TimelineStrip* strip_;
  QComboBox* plot_;
  QLineEdit* query_;
  QLabel* readout_;
  QString filterNote_;
};

}  // namespace opscope::gui
