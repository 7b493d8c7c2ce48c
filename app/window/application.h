#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace opscope {
struct RunSetup;
}

namespace opscope::gui {

struct WindowRequest {
  std::vector<std::string> models;
  bool sample = false;
  // If it is set, it opens the first model with the options of a run, before the window shows.
  std::function<std::shared_ptr<const RunSetup>(const std::string& path)> setUp;
};

// Shows the window until the user closes it, and gives the exit status. Throws if there is no display.
int runWindow(const WindowRequest& request);

}  // namespace opscope::gui
