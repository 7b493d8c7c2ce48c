#pragma once

#include <QWidget>

#include "gui/models/graph_state.h"
#include "gui/models/overlay_sources.h"

class QComboBox;
class QLabel;
class QTableView;

namespace opscope::gui {

class OverlayTable;

// Picks what colours the boxes, and lists the values of whichever overlay the graph has.
class OverlayPanel : public QWidget {
  Q_OBJECT

 public:
  explicit OverlayPanel(GraphState& state, QWidget* parent = nullptr);

 signals:
  void failed(const QString& message);

 private:
  void apply(const OverlaySource& source);
  void showOverlay();

  GraphState& state_;
  QComboBox* picker_;
  QLabel* note_;
  QTableView* view_;
  OverlayTable* table_;
  Job job_{this};
};

}  // namespace opscope::gui
