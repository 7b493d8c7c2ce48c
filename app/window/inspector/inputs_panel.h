#pragma once

#include <QWidget>

#include "window/models/run_state.h"

namespace opscope::gui {

class GraphState;

// What a run starts from: the device, the inputs, and the sizes of their dynamic dimensions.
class InputsPanel : public QWidget {
  Q_OBJECT

 public:
  InputsPanel(GraphState& graph, RunState& run, QWidget* parent = nullptr);

  QSize sizeHint() const override { return {240, 210}; }

 Q_SIGNALS:
  void runWanted();

 private:
  QWidget* makeDevicePicker();
  void showDimensions();
  void makeDimensionFields();
  void applyDimensions();

  GraphState& graph_;
  RunState& run_;
  QWidget* dimensions_ = nullptr;
  std::vector<std::string> dimensionNames_;  // Those that it has fields for.
};

}  // namespace opscope::gui
