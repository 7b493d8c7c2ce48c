#include "window/controls/save_dialog.h"

#include <QFileDialog>

namespace opscope::gui {
namespace {

// It names no other folder, is not hidden, is no option to a command, and is no markup to the question that
// Qt asks before it overwrites a file.
QString harmlessName(const QString& text) {
  constexpr int mostLetters = 80;  // Of up to three bytes each, where a name has room for 255.
  QString name = text.left(mostLetters);
  for (qsizetype i = 0; i < name.size(); ++i) {
    if (!name[i].isLetterOrNumber() && (i == 0 || !QStringView(u" .-").contains(name[i]))) name[i] = u'_';
  }
  return name.isEmpty() ? "unnamed" : name;
}

QString endingOf(const QString& filter) { return filter.section("*.", 1).section(u')', 0, 0); }

}  // namespace

QString askToSave(QWidget* parent, const SaveRequest& request) {
  QFileDialog dialog(parent, request.title, request.folder, request.filters);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(endingOf(request.filters));
  dialog.selectFile(harmlessName(request.name) + u'.' + dialog.defaultSuffix());
  QObject::connect(&dialog, &QFileDialog::filterSelected, &dialog,
                   [&](const QString& filter) { dialog.setDefaultSuffix(endingOf(filter)); });
  return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().constFirst() : QString();
}

}  // namespace opscope::gui
