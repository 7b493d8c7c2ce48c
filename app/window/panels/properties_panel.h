#pragma once

#include <QWidget>

#include "window/models/graph_state.h"
#include "window/models/property_table.h"

namespace opscope::gui {

class PropertyView;

// Describes the selection. With none it describes the model, and has the editor for its dynamic dimensions.
class PropertiesPanel : public QWidget {
  Q_OBJECT

 public:
  explicit PropertiesPanel(GraphState& state, QWidget* parent = nullptr);

  QSize sizeHint() const override { return {310, 400}; }

 Q_SIGNALS:
  void followed(const SheetLink& link);

 private:
  void showSheet();
  void showDimensions();
  void makeDimensionFields();
  void applyDimensions();

  GraphState& state_;
  PropertyView* properties_;
  QWidget* dimensions_ = nullptr;
  std::vector<std::string> dimensionNames_;  // Those that it has fields for.
};

}  // namespace opscope::gui
