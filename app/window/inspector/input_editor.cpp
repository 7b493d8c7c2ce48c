#include "window/inspector/input_editor.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QImageReader>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QSpinBox>
#include <array>

#include <QAction>
#include <QDir>
#include <QToolButton>
#include "base/error.h"
#include "base/text.h"
#include "inputs/image_presets.h"
#include "inputs/tensor_sets.h"
#include "window/controls/plain_text.h"
#include "window/inspector/image_dialog.h"
#include "window/models/job.h"
#include "window/panels/icons.h"

namespace opscope::gui {
namespace {

constexpr size_t mostMinorRows = 3;
constexpr size_t mostRows = 200;  // More would only be slow. The graph offers to feed any tensor.

// With a point, or as the user's locale writes it. "1,000" is refused wherever it could be a thousand.
std::optional<double> numberIn(const QString& text) {
  for (QLocale locale : {QLocale::c(), QLocale()}) {
    locale.setNumberOptions(QLocale::RejectGroupSeparator);
    bool isNumber = false;
    const double number = locale.toDouble(text, &isNumber);
    if (isNumber) return number;
  }
  return std::nullopt;
}

class ImagePreview : public QLabel {
 public:
  explicit ImagePreview(const QString& path) {
    setObjectName("imagePreview");
    setFixedSize(54, 54);
    setAlignment(Qt::AlignCenter);
    job_.start(
        [path, most = size() * devicePixelRatio()](const Task&) {
          QImageReader reader(path);
          reader.setAutoTransform(true);
          reader.setScaledSize(reader.size().scaled(most, Qt::KeepAspectRatio));
          return reader.read();
        },
        [this](QImage image) {
          image.setDevicePixelRatio(devicePixelRatio());
          setPixmap(QPixmap::fromImage(image));
        });
  }

 private:
  Job job_{this};
};

ImageOptions statedRangeOf(const Model& model, const TensorRef& tensor) {
  try {
    return statedImageRange(model, tensor);
  } catch (const Error&) {
    return {};  // The file has changed, which the run reports.
  }
}

}  // namespace

InputEditor::InputEditor(RunState& state, QWidget* parent) : QScrollArea(parent), state_(state) {
  setFocusPolicy(Qt::NoFocus);
  setObjectName("inputEditor");
  setWidgetResizable(true);
  setFrameShape(QFrame::NoFrame);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  connect(&state, &RunState::inputsListed, this, [this] {
    listsAll_ = false;
    verticalScrollBar()->setValue(0);
    rebuild();
  });
  connect(&state, &RunState::inputChanged, this, [this] {
    if (!typing_) rebuild();
  });
  rebuild();
}

void InputEditor::rebuild() {
  const std::vector<InputChoice>& choices = state_.inputs();
  const int scrolled = verticalScrollBar()->value();
  // One of the old rows may be in the middle of sending a signal.
  if (QWidget* old = takeWidget()) {
    for (QObject* child : old->findChildren<QObject*>()) child->disconnect(this);
    old->deleteLater();
  }
  auto* rows = new QWidget;
  auto* column = new QVBoxLayout(rows);
  column->setContentsMargins({});
  const auto isSpare = [](const InputChoice& choice) { return choice.minor && !choice.source; };
  const auto spare = static_cast<size_t>(std::count_if(choices.begin(), choices.end(), isSpare));
  const bool folded = spare > mostMinorRows && !listsAll_;
  size_t listed = 0;
  for (size_t row = 0; row < choices.size(); ++row) {
    if (choices[row].source || (listed < mostRows && !(folded && choices[row].minor))) {
      column->addWidget(makeRow(row));
      ++listed;
    }
  }
  if (folded) {
    auto* more = new QPushButton(QString("Show %1 weights and defaults").arg(spare));
    more->setObjectName("moreInputs");
    connect(more, &QPushButton::clicked, this, [this] {
      listsAll_ = true;
      rebuild();
    });
    column->addWidget(more);
  } else if (listed < choices.size()) {
    column->addWidget(plainLabel(QString("%1 more are not listed.").arg(choices.size() - listed), "faint"));
  }
  if (choices.empty()) column->addWidget(plainLabel("The model has no inputs.", "faint"));
  column->addStretch();
  setWidget(rows);
  verticalScrollBar()->setValue(scrolled);
}

QWidget* InputEditor::makeRow(size_t row) {
  const InputChoice& choice = state_.inputs()[row];
  auto* kind = new QComboBox;
  kind->setObjectName(QString("inputKind%1").arg(row));
  kind->setAccessibleName("Source of " + shown(choice.name, 200));
  constexpr std::array fallbacks{"Generated", "Default", "Upstream", "Sample"};
  // After the fallback, in the order of InputSource::Kind.
  kind->addItems(
      {fallbacks.at(static_cast<size_t>(choice.fallback)), "File…", "Constant", "Random", "Numbers"});
  if (choice.fallback == InputChoice::Fallback::Upstream) kind->addItems({"Zeroed", "Clamped"});
  kind->setCurrentIndex(choice.source ? 1 + static_cast<int>(choice.source->kind) : 0);
  connect(kind, &QComboBox::activated, this, [this, row](int entry) { chooseKind(row, entry); });
  auto* widget = new QWidget;
  auto* grid = new QGridLayout(widget);
  grid->setContentsMargins({});
  grid->setSpacing(2);
  grid->addWidget(elidedLabel(shown(choice.name, 200)), 0, 0);
  grid->addWidget(elidedLabel(shown(choice.type, 200), "faint"), 1, 0);
  grid->addWidget(kind, 0, 1, 2, 1);
  grid->setColumnStretch(0, 1);
  if (choice.source) grid->addWidget(makeDetail(row), 2, 0, 1, 2);
  return widget;
}

QWidget* InputEditor::makeFileDetail(size_t row, const InputSource& source) {
  const QFileInfo file(QString::fromStdString(source.path));
  auto* widget = new QWidget;
  auto* grid = new QGridLayout(widget);
  grid->setContentsMargins({});
  grid->setSpacing(2);
  const bool isImage = isImageFile(source.path);
  auto* button = new QPushButton(
      withoutMnemonic(fontMetrics().elidedText(file.fileName(), Qt::ElideMiddle, isImage ? 90 : 160)));
  button->setToolTip(plainToolTip(file.filePath()));
  connect(button, &QPushButton::clicked, this, [this, row] { chooseFile(row); });
  grid->addWidget(button, 0, 1);
  grid->setColumnStretch(1, 1);
  auto* next = new QAction(icon(Icon::Forward), "The next such file in its folder", widget);
  next->setObjectName(QString("nextFile%1").arg(row));
  connect(next, &QAction::triggered, this, [this, file] { takeNextFile(file); });
  grid->addWidget(buttonFor(next), 0, 2);
  if (!isImage) return widget;
  grid->addWidget(new ImagePreview(file.filePath()), 0, 0, 2, 1);
  grid->addWidget(makeRangePicker(row, source), 1, 1, 1, 2);
  return widget;
}

QWidget* InputEditor::makeRangePicker(size_t row, const InputSource& source) {
  auto* range = new QComboBox;
  range->setObjectName(QString("imageRange%1").arg(row));
  range->setAccessibleName("Range of the pixels");
  range->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  for (const ImagePreset& preset : imagePresets) range->addItem(preset.title);
  range->addItem("Other…");
  const auto isInUse = [&](const ImagePreset& preset) {
    return parseNumberList(preset.mean) == source.image.mean &&
           parseNumberList(preset.scale) == source.image.scale;
  };
  range->setCurrentIndex(
      static_cast<int>(std::ranges::find_if(imagePresets, isInUse) - imagePresets.begin()));
  // Where the model states a range, no mean and no scale stand for that, and not for plain pixels.
  const ImageOptions stated = statedRangeOf(*state_.model(), state_.inputs()[row].tensor);
  const auto isUnset = [](const ImageOptions& image) { return image.mean.empty() && image.scale.empty(); };
  const int fromModel = range->count();
  if (!isUnset(stated)) range->addItem("From the model");
  if (!isUnset(stated) && isUnset(source.image)) range->setCurrentIndex(fromModel);
  if (source.image.mean == std::vector{0.0} && source.image.scale.empty() && !isUnset(stated))
    range->setCurrentIndex(0);
  connect(range, &QComboBox::activated, this, [=, this, source = source](int index) mutable {
    const std::string name = state_.inputs()[row].name;
    if (index == fromModel || isUnset(source.image)) {
      source.image.mean = index == fromModel ? std::vector<double>() : stated.mean;
      source.image.scale = index == fromModel ? std::vector<double>() : stated.scale;
    }
    if (index < std::ssize(imagePresets)) {
      source.image.mean = parseNumberList(imagePresets.at(index).mean);
      source.image.scale = parseNumberList(imagePresets.at(index).scale);
    } else if (index != fromModel && (!editImageOptions(this, source.image) || !hasRow(row, name))) {
      return rebuild();
    }
    if (index != fromModel && isUnset(source.image) && !isUnset(stated)) source.image.mean = {0};
    state_.setInput(row, source);
    Q_EMIT runWanted();
  });
  return range;
}

// A reload may have replaced the rows while a dialog was open.
bool InputEditor::hasRow(size_t row, const std::string& name) const {
  return row < state_.inputs().size() && state_.inputs()[row].name == name;
}

// For every input that has this file.
void InputEditor::takeNextFile(const QFileInfo& file) {
  const QStringList names = file.dir().entryList({"*." + file.suffix()}, QDir::Files, QDir::Name);
  if (names.empty()) return;
  std::vector<ChosenInput> inputs = state_.chosenInputs();
  std::erase_if(inputs,
                [&](const ChosenInput& input) { return input.source.path != file.filePath().toStdString(); });
  for (ChosenInput& input : inputs)
    input.source.path =
        file.dir().filePath(names[(names.indexOf(file.fileName()) + 1) % names.size()]).toStdString();
  state_.feed(inputs);
  Q_EMIT runWanted();
}

QWidget* InputEditor::makeDetail(size_t row) {
  const InputSource source = *state_.inputs()[row].source;
  if (source.kind == InputSource::Kind::File) return makeFileDetail(row, source);
  if (source.kind == InputSource::Kind::Random) {
    auto* seed = new QSpinBox;
    seed->setPrefix("seed ");
    seed->setRange(0, 999'999);
    seed->setValue(static_cast<int>(source.seed));
    connect(seed, &QSpinBox::valueChanged, this, [this, row](int value) {
      takeTyped(row, {.kind = InputSource::Kind::Random, .seed = static_cast<uint64_t>(value)});
    });
    return seed;
  }
  return source.kind == InputSource::Kind::Constant ? makeConstantField(row) : makeNumbersField(row, source);
}

QWidget* InputEditor::makeNumbersField(size_t row, const InputSource& source) {
  auto* numbers = new QLineEdit;
  numbers->setObjectName(QString("inputNumbers%1").arg(row));
  numbers->setAccessibleName("Numbers");
  numbers->setPlaceholderText(source.kind == InputSource::Kind::Zeroed    ? "All, or a part such as :, 3"
                              : source.kind == InputSource::Kind::Clamped ? "Lowest, highest"
                                                                          : "1, 2, 3");
  numbers->setMaxLength(INT32_MAX);
  numbers->setText(QString::fromStdString(source.numbers));
  connect(numbers, &QLineEdit::textEdited, this, [this, row, kind = source.kind](const QString& text) {
    takeTyped(row, {.kind = kind, .numbers = text.toStdString()});
  });
  connect(numbers, &QLineEdit::returnPressed, this, &InputEditor::runWanted);
  return numbers;
}

QWidget* InputEditor::makeConstantField(size_t row) {
  const InputChoice& choice = state_.inputs()[row];
  auto* value =
      new QLineEdit(choice.fault.empty() ? shown(fmt::format("{}", choice.source->value)) : QString());
  value->setObjectName(QString("inputValue%1").arg(row));
  value->setAccessibleName("Value");
  // Taken as it is typed, since Ctrl+R does not end the editing.
  connect(value, &QLineEdit::textEdited, this, [this, row](const QString& text) {
    const std::optional<double> number = numberIn(text);
    takeTyped(row, {.kind = InputSource::Kind::Constant, .value = number.value_or(0)},
              number ? "" : inQuotes(text.toStdString()) + " is not a number");
  });
  return value;
}

void InputEditor::takeTyped(size_t row, const InputSource& source, const std::string& fault) {
  const QScopedValueRollback typing(typing_, true);
  state_.setInput(row, source, fault);
}

void InputEditor::chooseKind(size_t row, int entry) {
  if (entry == 0) return state_.setInput(row, std::nullopt);
  const auto kind = static_cast<InputSource::Kind>(entry - 1);
  if (kind == InputSource::Kind::File) return chooseFile(row);
  state_.setInput(row, InputSource{.kind = kind, .seed = row + 1});
}

void InputEditor::chooseFile(size_t row) {
  const InputChoice choice = state_.inputs()[row];
  InputSource source = choice.source.value_or(InputSource());
  const QString path = QFileDialog::getOpenFileName(
      this, "Feed " + shown(choice.name, 60), QString::fromStdString(source.path),
      "Tensors and images (*.npy *.npz *.pt *.safetensors *.bin *.raw *.pb *.csv *.tsv *.txt *.png *.jpg "
      "*.webp *.tif *.tiff "
      "*.jpeg *.bmp *.gif *.ppm *.pgm);;All files (*)");
  source.kind = InputSource::Kind::File;
  if (std::exchange(source.path, path.toStdString()) != path.toStdString()) source.entry.clear();
  if (!hasRow(row, choice.name)) return;
  if (path.isEmpty()) return rebuild();
  source.image = isImageFile(source.path) ? state_.imageOptionsFor(choice.tensor) : ImageOptions();
  const bool feedsOthers = choice.fallback != InputChoice::Fallback::Upstream && isTensorSet(source.path);
  std::vector<ChosenInput> inputs;
  try {
    if (feedsOthers) inputs = state_.matcher().inSet(source.path);
  } catch (const Error&) {
    // It names no input. The run takes its only entry for this one, or says why not.
  }
  std::ranges::count(inputs, choice.tensor, &ChosenInput::tensor) > 0 ? state_.feed(inputs)
                                                                      : state_.setInput(row, source);
  Q_EMIT runWanted();
}

}  // namespace opscope::gui
