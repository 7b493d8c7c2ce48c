#pragma once

#include <QWidget>

#include "gui/models/graph_state.h"
#include "gui/models/sheet.h"

namespace opscope::gui {

class SheetView;

// Describes the selection. With none it describes the model, and has the editor for its dynamic dimensions.
class PropertiesPanel : public QWidget {
  Q_OBJECT

 public:
  explicit PropertiesPanel(GraphState& state, QWidget* parent = nullptr);

  QSize sizeHint() const override { return {310, 400}; }

 signals:
  void followed(const SheetLink& link);

 private:
  void showSheet();
  void showDimensions();
  void makeDimensionFields();
  void applyDimensions();

  GraphState& state_;
  SheetView* sheet_;
  QWidget* dimensions_ = nullptr;
  std::vector<std::string> dimensionNames_;  // Those that it has fields for.
};

}  // namespace opscope::gui
