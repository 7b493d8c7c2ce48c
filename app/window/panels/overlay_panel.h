#pragma once

#include <QWidget>

#include "window/models/graph_state.h"
#include "window/models/overlay_sources.h"
#include "window/models/run_state.h"

class QComboBox;
class QLabel;
class QTableView;

namespace opscope::gui {

class OverlayTable;

// Picks what colours the boxes, and lists the values of whichever overlay the graph has.
class OverlayPanel : public QWidget {
  Q_OBJECT

 public:
  OverlayPanel(GraphState& state, RunState& run, QWidget* parent = nullptr);

  void browse();
  void choose(const std::string& choice);  // A source's name, or a file's path.
  std::string choice() const;              // Empty if the graph's overlay is not from here.
  Job& job() { return job_; }

 Q_SIGNALS:
  void chosen();

 private:
  void pick(int index);
  void showOverlay();

  GraphState& state_;
  RunState& run_;
  QComboBox* picker_;
  QLabel* note_;
  QTableView* view_;
  OverlayTable* table_;
  std::string choice_;
  std::weak_ptr<const diagram::Overlay> chosenOverlay_;
  Job job_{this};
};

}  // namespace opscope::gui
