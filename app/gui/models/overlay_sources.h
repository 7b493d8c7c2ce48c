#pragma once

#include "diagram/overlay.h"
#include "gui/models/document.h"

namespace opscope::gui {

// An overlay that the user can pick. `make` runs off the UI thread, and may throw.
struct OverlaySource {
  std::string name;
  std::function<diagram::Overlay(const Document&, const Task&)> make;
};

const std::vector<OverlaySource>& overlaySources();

}  // namespace opscope::gui
