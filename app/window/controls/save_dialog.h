#pragma once

#include <QString>

class QWidget;

namespace opscope::gui {

struct SaveRequest {
  QString title;
  QString folder;
  QString name;     // Any text, without an ending. The dialog suggests a harmless file name like it.
  QString filters;  // "SVG (*.svg);;PNG (*.png)"
};

// Gives the path, which takes the chosen filter's ending if it has none; or nothing, if the user cancels.
QString askToSave(QWidget* parent, const SaveRequest& request);

}  // namespace opscope::gui
