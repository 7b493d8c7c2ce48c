#pragma once

#include <string>
#include <vector>

#include "gui/models/document.h"
#include "inspector/workbench.h"

namespace opscope::gui {

// Writes the selected nodes and groups, or with none all that leads to the selected tensors, as a model at
// `path`, with its inputs and expected outputs beside it. Gives lines for the user.
std::vector<std::string> extractSelection(const Document& document, const std::vector<Target>& selection,
                                          const RunSetup& setup, const std::string& path, const Task& task);

}  // namespace opscope::gui
