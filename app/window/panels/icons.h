#pragma once

#include <QIcon>

class QAction;
class QToolButton;

namespace opscope::gui {

enum class Icon : uint8_t { Back, Forward, Fit, ZoomIn, ZoomOut, Trace, Find, Close };

// Drawn from lines, so it is sharp at any density and follows the palette.
QIcon icon(Icon which);
QToolButton* buttonFor(QAction* action);

}  // namespace opscope::gui
