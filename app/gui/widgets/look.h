#pragma once

#include <QIcon>
#include <QSettings>
#include <QString>

#include "diagram/theme.h"

class QAction;
class QLabel;
class QToolButton;

// What all widgets share: colours, icons, settings, and safe ways to show a model's text.
namespace opscope::gui {

enum class ColorScheme : uint8_t { System, Light, Dark };

// Sets the application's style, font and palette, and goes on following the system if asked to.
void applyLook(ColorScheme scheme);
ColorScheme savedColorScheme();
const diagram::Theme& currentTheme();

QSettings settings();

enum class Icon : uint8_t { Back, Forward, Fit, ZoomIn, ZoomOut, Trace, Find, Close };
// Drawn from lines, so it is sharp at any density and follows the palette.
QIcon icon(Icon which);

QLabel* plainLabel(const QString& text = {}, const char* styleName = "");
QToolButton* buttonFor(QAction* action);
QString withoutMnemonic(const QString& text);  // For menus and buttons, where & is special.

}  // namespace opscope::gui
