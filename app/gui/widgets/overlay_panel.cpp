#include "gui/widgets/overlay_panel.h"

#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QTableView>
#include <QVBoxLayout>

#include "gui/models/overlay_table.h"
#include "gui/models/sheet.h"
#include "gui/widgets/lists.h"
#include "gui/widgets/look.h"

namespace opscope::gui {
namespace {

std::string noteOn(const diagram::Overlay& overlay) {
  std::string note = counted(std::ssize(overlay.entries), "value");
  if (overlay.rollUp == diagram::Overlay::RollUp::Sum) {
    double total = 0;
    for (const diagram::Overlay::Entry& entry : overlay.entries) total += entry.value.value_or(0);
    if (total != 0) note += ", " + overlay.format(total) + " in all";
  }
  if (!overlay.unmatched.empty()) {
    note += ". No node for " + counted(std::ssize(overlay.unmatched), "name") + ", such as " +
            overlay.unmatched.front();
  }
  return note;
}

}  // namespace

OverlayPanel::OverlayPanel(GraphState& state, QWidget* parent)
    : QWidget(parent),
      state_(state),
      picker_(new QComboBox),
      note_(plainLabel({}, "faint")),
      view_(new QTableView),
      table_(new OverlayTable(this)) {
  picker_->setObjectName("overlayPicker");
  picker_->setAccessibleName(tr("Overlay"));
  picker_->addItem(tr("No overlay"));
  for (const OverlaySource& source : overlaySources()) picker_->addItem(shown(source.name));
  connect(picker_, &QComboBox::activated, this, [this](int index) {
    index == 0 ? state_.setOverlay(nullptr) : apply(overlaySources()[index - 1]);
  });
  note_->setWordWrap(true);
  note_->setIndent(6);
  note_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);

  view_->setObjectName("overlayTable");
  view_->setProperty("flat", true);
  view_->setModel(table_);
  view_->setSortingEnabled(true);
  view_->setSelectionBehavior(QAbstractItemView::SelectRows);
  view_->setSelectionMode(QAbstractItemView::SingleSelection);
  view_->setTabKeyNavigation(false);
  view_->setShowGrid(false);
  view_->setWordWrap(false);
  view_->setTextElideMode(Qt::ElideMiddle);
  view_->verticalHeader()->hide();
  view_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 9);
  view_->horizontalHeader()->setDefaultSectionSize(66);
  view_->horizontalHeader()->setHighlightSections(false);
  view_->horizontalHeader()->setSectionResizeMode(OverlayTable::NameColumn, QHeaderView::Stretch);
  onUserChoice(view_, [this](const QModelIndex& index) { state_.reveal(table_->nodeAt(index.row())); });

  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 4, 0, 0);
  layout->addWidget(picker_);
  layout->addWidget(note_);
  layout->addWidget(view_, 1);
  connect(&state, &GraphState::overlayChanged, this, &OverlayPanel::showOverlay);
  connect(&job_, &Job::failed, this, &OverlayPanel::showOverlay);
  connect(&job_, &Job::failed, this, &OverlayPanel::failed);
}

void OverlayPanel::apply(const OverlaySource& source) {
  note_->setText(tr("Working…"));
  job_.start(
      [document = state_.document(), make = source.make](const Task& task) {
        return std::make_shared<const diagram::Overlay>(make(*document, task));
      },
      [this](OverlayPtr overlay) { state_.setOverlay(std::move(overlay)); });
}

void OverlayPanel::showOverlay() {
  job_.cancel();
  const OverlayPtr& overlay = state_.overlay();
  const QString title = overlay ? shown(overlay->title, 60) : picker_->itemText(0);
  picker_->setPlaceholderText(title);
  picker_->setCurrentIndex(picker_->findText(title));
  note_->setText(overlay ? shown(noteOn(*overlay), 300) : tr("An overlay colours each box by a value."));
  table_->setOverlay(state_.document(), overlay);
  view_->sortByColumn(OverlayTable::ValueColumn, Qt::DescendingOrder);
  view_->horizontalHeader()->setVisible(overlay != nullptr);
}

}  // namespace opscope::gui
