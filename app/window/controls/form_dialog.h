#pragma once

#include <functional>

class QDialog;
class QFormLayout;
class QLabel;

namespace opscope::gui {

// Ends the form with `hint` and the buttons, and runs the dialog. If `take` throws an Error, the hint shows
// it and the dialog stays open. False if the user cancels.
bool runForm(QDialog& dialog, QFormLayout& form, QLabel* hint, const std::function<void()>& take);

}  // namespace opscope::gui
