#pragma once

#include <Qt>

// What the window's lists, trees and tables share.
namespace opscope::gui {

inline constexpr int detailRole = Qt::UserRole;        // Faint text beside that of Qt::DisplayRole.
inline constexpr int categoryRole = Qt::UserRole + 1;  // A diagram::Category, as an int.

}  // namespace opscope::gui
