#include "window/panels/properties_panel.h"

#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QRegularExpressionValidator>
#include <QScrollArea>
#include <QScrollBar>

#include "window/controls/plain_text.h"
#include "window/panels/property_view.h"

namespace opscope::gui {

PropertiesPanel::PropertiesPanel(GraphState& state, QWidget* parent)
    : QWidget(parent), state_(state), properties_(new PropertyView) {
  properties_->setObjectName("properties");
  properties_->setAccessibleName(tr("Properties"));
  setFocusProxy(properties_);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addWidget(properties_, 1);
  connect(properties_, &PropertyView::followed, this, &PropertiesPanel::followed);
  connect(&state, &GraphState::documentChanged, this, &PropertiesPanel::showDimensions);
  connect(&state, &GraphState::selectionChanged, this, &PropertiesPanel::showSheet);
  connect(&state, &GraphState::marksChanged, this, [this] {
    const int position = properties_->verticalScrollBar()->value();
    showSheet();
    properties_->verticalScrollBar()->setValue(position);
  });
}

void PropertiesPanel::showSheet() {
  const DocumentPtr& document = state_.document();
  const std::vector<Target>& selection = state_.selection();
  if (dimensions_ != nullptr) dimensions_->setVisible(selection.empty());
  if (!document) return properties_->setSheet({});
  properties_->setSheet(selection.empty() ? modelProperties(*document)
                                          : selectionProperties(*document, selection, state_.marks()));
}

void PropertiesPanel::showDimensions() {
  const DocumentPtr& document = state_.document();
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

void PropertiesPanel::makeDimensionFields() {
  constexpr size_t mostFields = 256;
  auto* form = new QWidget;
  auto* rows = new QFormLayout(form);
  rows->setContentsMargins(10, 8, 10, 8);
  rows->addRow(plainLabel(tr("Dynamic dimensions"), "heading"));
  for (size_t i = 0; i < std::min(dimensionNames_.size(), mostFields); ++i) {
    auto* field = new QLineEdit;
    field->setObjectName("dimension");
    field->setPlaceholderText(tr("any size"));
    field->setValidator(new QRegularExpressionValidator(QRegularExpression("([1-9][0-9]{0,8})?"), field));
    QLabel* label = plainLabel(shown(dimensionNames_[i], 20), "faint");
    field->setAccessibleName(label->text());
    rows->addRow(label, field);
    connect(field, &QLineEdit::editingFinished, this, &PropertiesPanel::applyDimensions);
  }
  auto* area = new QScrollArea;
  area->setObjectName("dimensions");
  area->setWidget(form);
  area->setWidgetResizable(true);
  area->setFixedHeight(std::min(form->sizeHint().height() + 2, 150));
  layout()->addWidget(dimensions_ = area);
}

void PropertiesPanel::applyDimensions() {
  if (dimensions_ == nullptr) return;  // A field that is destroyed loses the focus.
  DimSizes dims;
  const QList<QLineEdit*> fields = dimensions_->findChildren<QLineEdit*>();
  for (int i = 0; i < fields.size(); ++i) {
    fields[i]->setModified(false);
    if (!fields[i]->text().isEmpty()) dims[dimensionNames_[i]] = fields[i]->text().toLongLong();
  }
  state_.setDims(dims);
}

}  // namespace opscope::gui
