#pragma once

#include "diagram/overlay.h"
#include "window/models/document.h"
#include "window/models/workbench.h"

namespace opscope::gui {

// Runs off the UI thread, and may throw. The workbench has the inputs and the device that the user chose.
using OverlayMaker = std::function<diagram::Overlay(const Document&, Workbench&, const Task&)>;

struct OverlaySource {
  std::string name;
  std::string word;  // As `export --overlay` takes it.
  OverlayMaker make;
};

inline constexpr const char* timeOverlayName = "Time in opscope";

const std::vector<OverlaySource>& overlaySources();
OverlayMaker overlayFromFile(const std::string& path);

}  // namespace opscope::gui
