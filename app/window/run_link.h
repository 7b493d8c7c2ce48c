#pragma once

#include <QObject>

#include "window/models/graph_state.h"
#include "window/models/run_state.h"

namespace opscope::gui {

// Keeps runs on the model and selection of a graph, and brings their marks back to the boxes.
class RunLink : public QObject {
  Q_OBJECT

 public:
  RunLink(GraphState& state, RunState& run, QObject* parent);

  void runSelection();
  void showWeight(const std::string& name, const Weight& weight, const Quantization& quantization);
  // A weight that the file holds is shown as it is; a variable that only has an initializer is run.
  void showStored(const Document& document, const TensorRef& tensor);
  void offerFeed(const NodeRef& node);
  // Takes an Error's node. A name that several nodes bear selects none.
  void selectFailed(const std::string& name);

 private:
  void passSelection();

  GraphState& state_;
  RunState& run_;
};

}  // namespace opscope::gui
