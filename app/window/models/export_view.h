#pragma once

#include "diagram/drawing.h"

namespace opscope::gui {

// Writes the kind of file that the path's extension names. A failure leaves an old file whole.
void exportView(const diagram::Picture& picture, const std::string& path, const Task& task);

}  // namespace opscope::gui
