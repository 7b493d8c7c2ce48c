#pragma once

#include <QString>

// What the window's lists, trees and tables share.
namespace opscope::gui {

inline constexpr int detailRole = Qt::UserRole;        // Faint text beside that of Qt::DisplayRole.
inline constexpr int categoryRole = Qt::UserRole + 1;  // A diagram::Category, as an int.

// Qt would take markup in a tool tip for rich text.
inline QString plainToolTip(const QString& text) {
  return "<p style='white-space:pre'>" + text.toHtmlEscaped() + "</p>";
}

}  // namespace opscope::gui
