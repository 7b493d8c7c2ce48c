#include "window/controls/form_dialog.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>

#include "base/error.h"
#include "window/models/job.h"

namespace opscope::gui {

bool runForm(QDialog& dialog, QFormLayout& form, QLabel* hint, const std::function<void()>& take) {
  form.addRow(hint);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  form.addRow(buttons);
  QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, [&] {
    try {
      take();
      dialog.accept();
    } catch (const Error& error) {
      hint->setText(shown(error.what()));
    }
  });
  return dialog.exec() == QDialog::Accepted;
}

}  // namespace opscope::gui
