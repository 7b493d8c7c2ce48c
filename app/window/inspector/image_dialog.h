#pragma once

#include "inputs/input_source.h"

class QWidget;

namespace opscope::gui {

// Asks how an image becomes a tensor. False if the user cancels.
bool editImageOptions(QWidget* parent, ImageOptions& options);

}  // namespace opscope::gui
