#pragma once

#include <QObject>

#include "window/inspector/run_panel.h"
#include "window/models/graph_state.h"

namespace opscope::gui {

// Keeps a run panel on the model and selection of a graph, and brings its marks back to the boxes.
class RunLink : public QObject {
  Q_OBJECT

 public:
  RunLink(GraphState& state, RunPanel& panel, QObject* parent);

  void runSelection();
  // A weight that the file holds is shown as it is; a variable that only has an initializer is run.
  void showStored(const Document& document, const TensorRef& tensor);
  void offerFeed(const NodeRef& node);

 private:
  void passSelection();

  GraphState& state_;
  RunPanel& panel_;
};

}  // namespace opscope::gui
