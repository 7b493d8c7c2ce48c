#pragma once

#include <QString>

class QLabel;

// Qt takes text that looks like markup for rich text. With these, a model's names stay as they are.
namespace opscope::gui {

QLabel* plainLabel(const QString& text = {}, const char* objectName = "");
// One line that never widens its parent: its middle gives way, and the tool tip has all of it.
QLabel* elidedLabel(const QString& text, const char* objectName = "");
QLabel* readoutLabel(const char* objectName);  // Likewise, but its last words give way.
QString plainToolTip(const QString& text);
QString withoutMnemonic(const QString& text);  // For menus and buttons, where & is special.

}  // namespace opscope::gui
