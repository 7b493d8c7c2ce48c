#include "window/controls/bundle_dialog.h"

#include <QInputDialog>

#include "formats/bundles.h"
#include "window/models/job.h"

namespace opscope::gui {

std::optional<std::string> chooseModelAt(QWidget* parent, const std::string& path) {
  const std::vector<std::string> names = modelsToChooseFrom(path);
  if (names.empty()) return path;
  QStringList titles;
  for (const std::string& name : names) titles << shown(name);
  QInputDialog dialog(parent);
  dialog.setObjectName("bundleDialog");
  dialog.setWindowTitle(shown(path.substr(path.rfind('/') + 1)));
  dialog.setLabelText(QObject::tr("This file holds %1 models. Open:").arg(names.size()));
  dialog.setOption(QInputDialog::UseListViewForComboBoxItems);
  dialog.setComboBoxItems(titles);
  if (dialog.exec() != QDialog::Accepted) return std::nullopt;
  return path + "/" + names.at(std::max<qsizetype>(titles.indexOf(dialog.textValue()), 0));
}

}  // namespace opscope::gui
