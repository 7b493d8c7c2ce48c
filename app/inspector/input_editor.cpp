#include "inspector/input_editor.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QImageReader>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

#include "base/error.h"
#include "inspector/image_dialog.h"
#include "jobs/job.h"

namespace opscope::gui {
namespace {

// Old ONNX files list every weight as an input; more rows than this would only be slow.
constexpr size_t mostRows = 200;

QLabel* label(const std::string& text, QPalette::ColorRole role) {
  auto* label = new QLabel(shown(text, 200));
  label->setTextFormat(Qt::PlainText);
  label->setForegroundRole(role);
  label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  return label;
}

}  // namespace

InputEditor::InputEditor(QWidget* parent) : QScrollArea(parent) {
  setObjectName("inputEditor");
  setWidgetResizable(true);
  setFrameShape(QFrame::NoFrame);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
}

void InputEditor::setChoices(std::vector<InputChoice> choices) {
  choices_ = std::move(choices);
  rebuild();
}

void InputEditor::setSource(size_t row, const std::optional<InputSource>& source) {
  const bool differs = choices_.at(row).source != source;
  choices_[row].source = source;
  rebuild();
  if (differs) emit changed();
}

void InputEditor::rebuild() {
  // One of the old rows may be in the middle of sending a signal.
  if (QWidget* old = takeWidget()) {
    for (QObject* child : old->findChildren<QObject*>()) child->disconnect(this);
    old->deleteLater();
  }
  auto* rows = new QWidget;
  auto* column = new QVBoxLayout(rows);
  column->setContentsMargins({});
  for (size_t row = 0; row < std::min(choices_.size(), mostRows); ++row) column->addWidget(makeRow(row));
  if (choices_.empty()) column->addWidget(label("The model has no inputs.", QPalette::PlaceholderText));
  column->addStretch();
  setWidget(rows);
}

QWidget* InputEditor::makeRow(size_t row) {
  const InputChoice& choice = choices_[row];
  auto* kind = new QComboBox;
  kind->setObjectName(QString("inputKind%1").arg(row));
  kind->setAccessibleName("Source of " + shown(choice.name, 200));
  // After the fallback, in the order of InputSource::Kind.
  kind->addItems({shown(choice.fallback), "File or image…", "Constant", "Random"});
  kind->setCurrentIndex(choice.source ? 1 + static_cast<int>(choice.source->kind) : 0);
  connect(kind, &QComboBox::activated, this, [this, row](int entry) { chooseKind(row, entry); });
  auto* controls = new QHBoxLayout;
  controls->addWidget(kind, 1);
  if (choice.source) controls->addWidget(makeDetail(row), 1);

  auto* widget = new QWidget;
  auto* column = new QVBoxLayout(widget);
  column->setContentsMargins({});
  column->setSpacing(2);
  column->addWidget(label(choice.name, QPalette::WindowText));
  column->addWidget(label(choice.type, QPalette::PlaceholderText));
  column->addLayout(controls);
  return widget;
}

QWidget* InputEditor::makeDetail(size_t row) {
  const InputSource source = *choices_[row].source;
  if (source.kind == InputSource::Kind::File) {
    const QString name = QFileInfo(QString::fromStdString(source.path)).fileName();
    auto* button = new QPushButton(fontMetrics().elidedText(name, Qt::ElideMiddle, 110).replace("&", "&&"));
    connect(button, &QPushButton::clicked, this, [this, row] { chooseFile(row); });
    return button;
  }
  if (source.kind == InputSource::Kind::Random) {
    auto* seed = new QSpinBox;
    seed->setPrefix("seed ");
    seed->setRange(0, 999'999);
    seed->setValue(static_cast<int>(source.seed));
    connect(seed, &QSpinBox::valueChanged, this, [this, row](int value) {
      choices_[row].source->seed = value;
      emit changed();
    });
    return seed;
  }
  auto* value = new QLineEdit(QString::fromStdString(fmt::format("{}", source.value)));
  value->setObjectName(QString("inputValue%1").arg(row));
  value->setAccessibleName("Value");
  // Taken as it is typed, since Ctrl+R does not end the editing.
  connect(value, &QLineEdit::textEdited, this, [this, row](const QString& text) {
    bool isNumber = false;
    const double number = text.toDouble(&isNumber);
    if (!isNumber) return;
    choices_[row].source->value = number;
    emit changed();
  });
  connect(value, &QLineEdit::editingFinished, this, [this, row, value] {
    value->setText(QString::fromStdString(fmt::format("{}", choices_[row].source->value)));
  });
  return value;
}

void InputEditor::chooseKind(size_t row, int entry) {
  if (entry == 0) return setSource(row, std::nullopt);
  const auto kind = static_cast<InputSource::Kind>(entry - 1);
  if (kind == InputSource::Kind::File) return chooseFile(row);
  setSource(row, InputSource{.kind = kind, .seed = row + 1});
}

void InputEditor::chooseFile(size_t row) {
  const InputChoice choice = choices_[row];
  InputSource source = choice.source.value_or(InputSource());
  const QString path = QFileDialog::getOpenFileName(this, "Feed " + shown(choice.name, 60),
                                                    QString::fromStdString(source.path),
                                                    "Tensors and images (*.npy *.npz *.bin *.raw *.png *.jpg "
                                                    "*.jpeg *.bmp *.gif *.ppm *.pgm);;All files (*)");
  source.kind = InputSource::Kind::File;
  source.path = path.toStdString();
  const bool accepted =
      !path.isEmpty() && (QImageReader::imageFormat(path).isEmpty() || editImageOptions(this, source.image));
  // A reload may have replaced the rows while the dialog was open.
  if (row >= choices_.size() || choices_[row].name != choice.name) return;
  if (accepted) choices_[row].source = source;
  rebuild();
  if (accepted) emit changed();  // Also for the same path: the file may have been rewritten.
}

}  // namespace opscope::gui
