#pragma once

#include <string>
#include <vector>

namespace opscope::gui {

struct WindowRequest {
  std::vector<std::string> models;
  bool sample = false;
};

// Shows the window until the user closes it, and gives the exit status. Throws if there is no display.
int runWindow(const WindowRequest& request);

}  // namespace opscope::gui
