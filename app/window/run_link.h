#pragma once

#include "window/models/command_lines.h"
#include "window/models/findings.h"
#include "window/models/graph_state.h"
#include "window/models/run_state.h"

namespace opscope::gui {

// Keeps runs on the model and selection of a graph, and brings what they find back to it.
class RunLink : public QObject {
  Q_OBJECT

 public:
  RunLink(GraphState& state, RunState& run, FindingList& findings, QObject* parent);

  void runSelection();
  void showWeight(const std::string& name, const Weight& weight, const Quantization& quantization,
                  const TensorLook& look = {});
  // A weight that the file holds is shown as it is; a variable that only has an initializer is run.
  void showStored(const Document& document, const TensorRef& tensor);

  // These give each tensor a row among the inputs.
  void feedOutputs(const NodeRef& node);
  void alterSelection(InputSource::Kind kind);            // Its result.
  void feedRegion();                                      // What enters the selection.
  void feedFiles(const std::vector<std::string>& paths);  // Throws if they are for no input.

  // Takes an Error's node. A name that several nodes bear selects none.
  void selectFailed(const std::string& name);

  CommandLine commandLine(std::string_view command) const;  // With the model and its inputs.

 private:
  std::optional<NodeRef> nodeNamed(const std::string& name) const;
  void passSelection();
  void showDocument();
  void showFailure(const std::string& name, const std::string& message);
  void showChanges(const std::vector<Change>& changes);

  GraphState& state_;
  RunState& run_;
  FindingList& findings_;
  OverlayPtr changes_;
};

}  // namespace opscope::gui
