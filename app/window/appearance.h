#pragma once

#include <QSettings>

#include "diagram/theme.h"

// The window's colours, and the settings that keep them.
namespace opscope::gui {

enum class ColorScheme : uint8_t { System, Light, Dark };

// Sets the application's style, font and palette, and goes on following the system if asked to.
void applyAppearance(ColorScheme scheme);
ColorScheme savedColorScheme();
const diagram::Theme& currentTheme();

QSettings settings();

}  // namespace opscope::gui
