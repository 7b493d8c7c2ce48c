#pragma once

#include <optional>
#include <string>

class QWidget;

namespace opscope::gui {

// The path itself; for a bundle of several models, that of the one that the user picks. Nothing if cancelled.
std::optional<std::string> chooseModelAt(QWidget* parent, const std::string& path);

}  // namespace opscope::gui
