#pragma once

#include <QWidget>

#include "window/models/graph_state.h"

namespace opscope::gui {

// One line below a graph: what its colours mean, and whether its marks are from generated inputs.
class LegendBar : public QWidget {
  Q_OBJECT

 public:
  explicit LegendBar(const GraphState& state, QWidget* parent = nullptr);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  const GraphState& state_;
};

}  // namespace opscope::gui
