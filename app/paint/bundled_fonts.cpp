#include "paint/bundled_fonts.h"

#include <QDir>
#include <QFontDatabase>

#include "base/files.h"

namespace opscope::paint {

void addBundledFonts() {
  const QDir folder(QString::fromStdString(installedPath("share/opscope/fonts")));
  for (const QFileInfo& font : folder.entryInfoList(QDir::Files))
    QFontDatabase::addApplicationFont(font.filePath());
}

}  // namespace opscope::paint
