#pragma once

#include "window/models/graph_state.h"
#include "window/panels/property_view.h"

namespace opscope::gui {

// Describes the selection, or with none the model. Two nodes that are compared stand side by side.
class PropertiesPanel : public PropertyView {
  Q_OBJECT

 public:
  PropertiesPanel(GraphState& state, GraphState& other);

  QSize sizeHint() const override { return {290, 400}; }

 Q_SIGNALS:
  void followedIn(GraphState& graph, const SheetLink& link);

 private:
  void showSheet();

  GraphState& state_;
  GraphState& other_;
  GraphState* described_ = &state_;
};

}  // namespace opscope::gui
