#pragma once

#include "window/models/graph_state.h"
#include "window/models/remembered_work.h"
#include "window/models/run_state.h"

// Between what the window has set up and the names under which that is remembered.
namespace opscope::gui {

RememberedWork workIn(const GraphState& graph, const RunState& run);

struct ResumedWork {
  DocumentPtr document;
  GraphState::View view;
  std::vector<ChosenInput> inputs;
  Labels labels;
  std::vector<std::string> lost;  // The inputs that could not be restored.
};

// Opens the model, and finds in it what the work names.
ResumedWork resume(const std::string& path, const RememberedWork& work, const Task& task);

}  // namespace opscope::gui
