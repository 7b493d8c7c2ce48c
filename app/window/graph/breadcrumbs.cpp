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

  const std::vector<diagram::GroupId> path = document->tree->pathTo(innermostGroup());
  const bool isFocused = state_.options().focusGroup != noId || state_.options().focusItem != noId;
  std::vector<QString> texts = {shown(document->fileName(), 32)};
  for (const diagram::GroupId group : path)
    texts.push_back(shown(document->tree->groups[group].heading(), 32));
  // The file, and as many of the innermost as fit whole.
  const auto widthOf = [&](const QString& text) { return fontMetrics().horizontalAdvance(text + "›") + 20; };
  int room = width() - (entries_.size() > 1 ? picker_->sizeHint().width() + 8 : 0) -
             (isFocused ? widthOf("Show all") : 0) - 16;
  const auto fit = [&](QString& text, int most) {
    text = fontMetrics().elidedText(text, Qt::ElideMiddle, most - 20);
    room -= widthOf(text);
  };
  fit(texts.front(), path.empty() ? room : room * 3 / 5);  // In a comparison, it tells the panes apart.
  size_t first = texts.size() - 1;
  if (first > 0) fit(texts.back(), room);
  while (first > 1 && widthOf(texts[first - 1]) <= room) room -= widthOf(texts[--first]);
  for (size_t i = 0; i < texts.size(); i = std::max(i + 1, first)) {
    if (i > 0) row->addWidget(plainLabel(i == first && i > 1 ? "› … ›" : "›", "faint"));
    addCrumb(texts[i],
             [this, target = i > 0 ? std::optional(document->targetOfGroup(path[i - 1])) : std::nullopt] {
               if (target) return state_.reveal(*target);
               state_.select({});
               state_.focusOn({});
             });
  }
  if (isFocused) {
    row->addSpacing(8);
    addCrumb("Show all", [this] { state_.focusOn({}); });
    row->itemAt(row->count() - 1)->widget()->setProperty("link", true);
  }
  row->addStretch();
}

void Breadcrumbs::addCrumb(const QString& text, const std::function<void()>& go) {
  auto* button = new QToolButton;
  button->setText(withoutMnemonic(text));
  button->setAutoRaise(true);
  button->setFocusPolicy(Qt::NoFocus);
  button->setMinimumWidth(24);
  connect(button, &QToolButton::clicked, this, go);
  path_->layout()->addWidget(button);
}

}  // namespace opscope::gui
