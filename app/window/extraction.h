#pragma once

#include <string>
#include <vector>

#include "window/models/document.h"
#include "window/models/workbench.h"

class QWidget;

namespace opscope::gui {

struct ExtractChoice {
  bool randomWeights = true;
  bool withData = false;
};

std::optional<ExtractChoice> askHowToExtract(QWidget* parent);  // Nothing if the user cancels.

// Writes the selected nodes and groups, or with none all that leads to the selected tensors, as a model at
// `path`. Gives lines for the user.
std::vector<std::string> extractSelection(const Document& document, const std::vector<Target>& selection,
                                          Workbench& bench, const std::string& path, ExtractChoice choice,
                                          const Task& task);

}  // namespace opscope::gui
