#pragma once

namespace opscope::gui {

class MainWindow;

// The menu bar, and with it every key that works throughout the window.
void addMenus(MainWindow& window);

}  // namespace opscope::gui
