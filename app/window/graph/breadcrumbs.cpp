#include "window/graph/breadcrumbs.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QHBoxLayout>
#include <QLabel>
#include <QToolButton>

#include "window/controls/plain_text.h"

namespace opscope::gui {

Breadcrumbs::Breadcrumbs(GraphState& state, QWidget* parent)
    : QWidget(parent), state_(state), picker_(new QComboBox) {
  picker_->setObjectName("entryPicker");
  picker_->setAccessibleName(tr("Signature or graph"));
  picker_->setToolTip(tr("Show a signature, a function or the raw graph"));
  picker_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  picker_->setMinimumContentsLength(12);
  picker_->setMaxVisibleItems(24);
  picker_->hide();
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins(4, 0, 0, 0);
  layout->addWidget(picker_);
  connect(picker_, &QComboBox::activated, this,
          [this] { state_.showEntry(entries_[picker_->currentData().toInt()]); });
  connect(&state, &GraphState::documentChanged, this, &Breadcrumbs::listEntries);
  connect(&state, &GraphState::sceneChanged, this, &Breadcrumbs::showPath);
  connect(&state, &GraphState::selectionChanged, this, &Breadcrumbs::showPath);
}

void Breadcrumbs::listEntries() {
  entries_.clear();
  picker_->clear();
  if (!state_.document()) return;
  const Model& model = *state_.document()->model;
  for (int32_t i = 0; i < std::ssize(model.signatures); ++i)
    entries_.push_back({model.signatures[i].graph, i});
  for (GraphId graph = 0; graph < std::ssize(model.graphs); ++graph) entries_.push_back({graph});
  for (int i = 0; i < std::ssize(entries_); ++i) {
    const bool startsKind = i > 0 && entries_[i].signature == noId && entries_[i].root <= 1;
    if (startsKind) picker_->insertSeparator(picker_->count());
    picker_->addItem(shown(entryTitle(model, entries_[i]), 80), i);
  }
  picker_->view()->setMinimumWidth(std::min(picker_->view()->sizeHintForColumn(0) + 32, 600));
  picker_->setVisible(entries_.size() > 1);
}

diagram::GroupId Breadcrumbs::innermostGroup() const {
  const Document& document = *state_.document();
  if (state_.selection().empty()) return std::max(state_.options().focusGroup, diagram::rootGroup);
  const Target& target = state_.selection().front();
  const diagram::ItemId item = document.itemOf(target);
  return item != noId ? document.tree->items[item].group
                      : std::max(document.groupOf(target), diagram::rootGroup);
}

void Breadcrumbs::showPath() {
  if (path_ != nullptr) {
    path_->hide();
    path_->deleteLater();  // One of its buttons may be what called.
  }
  path_ = new QWidget;
  path_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  auto* row = new QHBoxLayout(path_);
  row->setContentsMargins({});
  row->setSpacing(0);
  static_cast<QHBoxLayout*>(layout())->addWidget(path_, 1);
  const DocumentPtr& document = state_.document();
  if (!document) return;
  const auto entry = std::find(entries_.begin(), entries_.end(), document->entry) - entries_.begin();
  picker_->setCurrentIndex(picker_->findData(static_cast<int>(entry)));

  addCrumb(document->fileName(), [this] {
    state_.select({});
    state_.focusOn({});
  });
  const std::vector<diagram::GroupId> path = document->tree->pathTo(innermostGroup());
  constexpr size_t mostCrumbs = 4;
  const size_t first = path.size() - std::min(path.size(), mostCrumbs);
  for (size_t i = first; i < path.size(); ++i) {
    row->addWidget(plainLabel(i == first && first > 0 ? "› … ›" : "›", "faint"));
    addCrumb(document->tree->groups[path[i]].heading(),
             [this, target = document->targetOfGroup(path[i])] { state_.reveal(target); });
  }
  if (state_.options().focusGroup != noId || state_.options().focusItem != noId) {
    row->addSpacing(8);
    addCrumb("Show all", [this] { state_.focusOn({}); });
    row->itemAt(row->count() - 1)->widget()->setObjectName("link");
  }
  row->addStretch();
}

void Breadcrumbs::addCrumb(const std::string& text, const std::function<void()>& go) {
  auto* button = new QToolButton;
  button->setText(withoutMnemonic(shown(text, 32)));
  button->setAutoRaise(true);
  button->setFocusPolicy(Qt::TabFocus);
  button->setMinimumWidth(24);
  connect(button, &QToolButton::clicked, this, go);
  path_->layout()->addWidget(button);
}

}  // namespace opscope::gui
