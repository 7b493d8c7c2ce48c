#pragma once

class QMainWindow;

namespace opscope::gui {

// Rings whatever the Tab key reaches that shows no focus itself, and keeps the keys that end a drop-down from
// also reaching the window's shortcuts.
void watchKeyboard(QMainWindow& window);

// Lists the shortcuts of the window's menus.
void showKeys(QMainWindow& window);

}  // namespace opscope::gui
