#include "window/inspector/image_dialog.h"

#include <QComboBox>
#include <QDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>
#include <array>

#include "base/error.h"
#include "inputs/image_presets.h"
#include "window/controls/form_dialog.h"
#include "window/models/job.h"

namespace opscope::gui {
namespace {

QString listed(const std::vector<double>& numbers) {
  QStringList parts;
  for (const double number : numbers) parts << QString::number(number, 'g', 9);
  return parts.join(", ");
}

}  // namespace

bool editImageOptions(QWidget* parent, ImageOptions& options) {
  QDialog dialog(parent);
  dialog.setWindowTitle("Image input");
  auto* form = new QFormLayout(&dialog);
  const auto addSide = [&](const char* title, int value) {
    auto* box = new QSpinBox;
    box->setRange(0, 32768);
    box->setSpecialValueText("The input's");
    box->setValue(value);
    form->addRow(title, box);
    return box;
  };
  const auto addChoice = [&](const char* title, const QStringList& entries, int current) {
    auto* box = new QComboBox;
    box->addItems(entries);
    box->setCurrentIndex(current);
    form->addRow(title, box);
    return box;
  };
  const auto addNumbers = [&](const char* title, const std::vector<double>& numbers, const char* fallback) {
    auto* edit = new QLineEdit(listed(numbers));
    edit->setPlaceholderText(fallback);
    edit->setMinimumWidth(240);
    form->addRow(title, edit);
    return edit;
  };
  const QSpinBox* width = addSide("&Width", options.width);
  const QSpinBox* height = addSide("&Height", options.height);
  const QComboBox* order = addChoice("Channel &order", {"RGB", "BGR"}, options.bgr ? 1 : 0);
  const QComboBox* layout =
      addChoice("&Layout", {"From the input's shape", "NHWC", "NCHW"}, static_cast<int>(options.layout));
  QComboBox* range = addChoice("&Preset", {}, -1);
  QLineEdit* mean = addNumbers("&Mean", options.mean, "0");
  QLineEdit* scale = addNumbers("&Scale", options.scale, "1");
  range->setPlaceholderText("Choose a range");
  for (const ImagePreset& preset : imagePresets) range->addItem(preset.title);
  QObject::connect(range, &QComboBox::activated, &dialog, [&](int index) {
    mean->setText(imagePresets.at(index).mean);
    scale->setText(imagePresets.at(index).scale);
  });
  auto* hint = new QLabel("Each value is (pixel − mean) × scale. Give one number, or one for each channel.");
  hint->setTextFormat(Qt::PlainText);
  hint->setWordWrap(true);
  return runForm(dialog, *form, hint, [&] {
    options = {width->value(),
               height->value(),
               order->currentIndex() == 1,
               static_cast<ImageOptions::Layout>(layout->currentIndex()),
               parseNumberList(mean->text().toStdString()),
               parseNumberList(scale->text().toStdString())};
  });
}

}  // namespace opscope::gui
