#include "window/inspector/inputs_panel.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QRegularExpressionValidator>
#include <QScrollArea>

#include "window/controls/plain_text.h"
#include "window/inspector/input_editor.h"
#include "window/models/graph_state.h"

namespace opscope::gui {

InputsPanel::InputsPanel(GraphState& graph, RunState& run, QWidget* parent)
    : QWidget(parent), graph_(graph), run_(run) {
  setObjectName("inputsPanel");
  auto* heading = new QHBoxLayout;
  heading->addWidget(plainLabel(tr("Inputs"), "heading"), 1);
  auto* editor = new InputEditor(run);
  heading->addWidget(makeDevicePicker());
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(10, 6, 8, 4);
  column->setSpacing(4);
  column->addLayout(heading);
  column->addWidget(editor, 1);
  connect(editor, &InputEditor::runWanted, this, &InputsPanel::runWanted);
  connect(&graph, &GraphState::documentChanged, this, &InputsPanel::showDimensions);
}

QWidget* InputsPanel::makeDevicePicker() {
  auto* device = new QComboBox;
  device->setObjectName("devicePicker");
  device->setAccessibleName("Device");
  device->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  const auto list = [this, device] {
    device->clear();
    for (const char* name : {"cpu", "cuda"}) device->addItem(QString(name).toUpper(), name);
    if (const Runtime* runtime = run_.model() ? runtimeFor(*run_.model()) : nullptr) {
      device->addItem(shown(runtime->title), shown(runtime->name));
      device->setItemData(device->count() - 1, tr("The real runtime, from your Python"), Qt::ToolTipRole);
    }
    device->setCurrentIndex(
        device->findData(shown(run_.runtime().name.empty() ? run_.device() : run_.runtime().name)));
  };
  list();
  connect(device, &QComboBox::activated, this,
          [this, device](int index) { run_.setDevice(device->itemData(index).toString().toStdString()); });
  connect(&run_, &RunState::invalidated, device, list);
  return device;
}

void InputsPanel::showDimensions() {
  const DocumentPtr& document = graph_.document();
  const std::vector<std::string> names = document ? document->dimensionNames : std::vector<std::string>();
  if (std::exchange(dimensionNames_, names) != names) {
    delete std::exchange(dimensions_, nullptr);
    if (!names.empty()) makeDimensionFields();
  }
  if (dimensions_ == nullptr) return;
  const QList<QLineEdit*> fields = dimensions_->findChildren<QLineEdit*>();
  for (int i = 0; i < fields.size(); ++i) {
    const auto size = document->dims.find(names[i]);
    if (!fields[i]->isModified())
      fields[i]->setText(size == document->dims.end() ? QString() : QString::number(size->second));
  }
}

void InputsPanel::makeDimensionFields() {
  constexpr size_t mostFields = 256;
  auto* form = new QWidget;
  auto* rows = new QFormLayout(form);
  rows->setContentsMargins(0, 4, 0, 0);
  rows->setVerticalSpacing(2);
  for (size_t i = 0; i < std::min(dimensionNames_.size(), mostFields); ++i) {
    auto* field = new QLineEdit;
    field->setObjectName("dimension");
    field->setPlaceholderText(tr("any size"));
    field->setValidator(new QRegularExpressionValidator(QRegularExpression("([1-9][0-9]{0,8})?"), field));
    QLabel* label = plainLabel(shown(dimensionNames_[i], 20), "faint");
    field->setAccessibleName(label->text());
    rows->addRow(label, field);
    connect(field, &QLineEdit::editingFinished, this, &InputsPanel::applyDimensions);
  }
  auto* area = new QScrollArea;
  area->setObjectName("dimensions");
  area->setFocusPolicy(Qt::NoFocus);
  area->setWidget(form);
  area->setWidgetResizable(true);
  area->setFixedHeight(std::min(form->sizeHint().height() + 2, 100));
  layout()->addWidget(dimensions_ = area);
}

void InputsPanel::applyDimensions() {
  if (dimensions_ == nullptr) return;  // A field that is destroyed loses the focus.
  DimSizes dims;
  const QList<QLineEdit*> fields = dimensions_->findChildren<QLineEdit*>();
  for (int i = 0; i < fields.size(); ++i) {
    fields[i]->setModified(false);
    if (!fields[i]->text().isEmpty()) dims[dimensionNames_[i]] = fields[i]->text().toLongLong();
  }
  graph_.setDims(dims);
}

}  // namespace opscope::gui
