#include "window/compare_settings.h"

#include <QCheckBox>
#include <QDialog>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

#include "base/error.h"
#include "inputs/input_source.h"
#include "window/controls/form_dialog.h"
#include "window/controls/plain_text.h"
#include "window/models/job.h"

namespace opscope::gui {
namespace {

QLineEdit* addTolerance(QFormLayout& form, const QString& title, const char* name,
                        std::optional<double> value) {
  auto* field = new QLineEdit(value ? QString::number(*value) : QString());
  field->setObjectName(name);
  field->setPlaceholderText(QObject::tr("From the models' precision"));
  form.addRow(title, field);
  return field;
}

std::optional<double> toleranceIn(const QLineEdit& field) {
  const std::vector<double> numbers = parseNumberList(field.text().trimmed().toStdString());
  if (numbers.empty()) return std::nullopt;
  if (numbers.size() > 1 || !(numbers[0] >= 0)) malformed("a tolerance is one number, such as 0.05");
  return numbers[0];
}

QLineEdit* addPath(QFormLayout& form, const QString& title, const char* name, const std::string& path,
                   bool takesFile) {
  auto* field = new QLineEdit(QString::fromStdString(path));
  field->setObjectName(name);
  field->setAccessibleName(title);
  field->setMinimumWidth(260);
  auto* row = new QHBoxLayout;
  row->addWidget(field, 1);
  for (const bool isFile : {false, true}) {
    if (isFile && !takesFile) continue;
    auto* browse = new QPushButton(isFile ? QObject::tr("File…") : QObject::tr("Folder…"));
    browse->setAutoDefault(false);
    row->addWidget(browse);
    QObject::connect(browse, &QPushButton::clicked, field, [field, title, isFile] {
      const QString chosen = isFile ? QFileDialog::getOpenFileName(field, title, field->text())
                                    : QFileDialog::getExistingDirectory(field, title, field->text());
      if (!chosen.isEmpty()) field->setText(chosen);
    });
  }
  form.addRow(title, row);
  return field;
}

}  // namespace

bool editCompareSettings(QWidget* parent, CompareSettings& settings) {
  QDialog dialog(parent);
  dialog.setWindowTitle(QObject::tr("Comparison Settings"));
  auto* form = new QFormLayout(&dialog);
  const QLineEdit* maxError =
      addTolerance(*form, QObject::tr("&Bound on the outputs"), "maxError", settings.policy.maxError);
  const QLineEdit* rtol =
      addTolerance(*form, QObject::tr("&Relative tolerance"), "rtol", settings.policy.rtol);
  const QLineEdit* atol =
      addTolerance(*form, QObject::tr("&Absolute tolerance"), "atol", settings.policy.atol);
  const QLineEdit* samples = addPath(*form, QObject::tr("Samples"), "samples", settings.samples, false);
  const QLineEdit* dump = addPath(*form, QObject::tr("Runtime's dump"), "dump", settings.dump, true);
  auto* runtime = new QCheckBox(QObject::tr("Run it in its real r&untime, from your Python"));
  runtime->setObjectName("usesRuntime");
  runtime->setChecked(settings.usesRuntime);
  form->addRow(QString(), runtime);
  QLabel* hint =
      plainLabel(QObject::tr("The last two are for the right model; with none open, for this one."), "faint");
  return runForm(dialog, *form, hint, [&] {
    settings = {{toleranceIn(*maxError), toleranceIn(*rtol), toleranceIn(*atol)},
                samples->text().toStdString(),
                dump->text().toStdString(),
                runtime->isChecked()};
  });
}

}  // namespace opscope::gui
