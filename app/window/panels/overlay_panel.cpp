#include "window/panels/overlay_panel.h"

#include <QComboBox>
#include <QFileDialog>
#include <QHeaderView>
#include <QLabel>
#include <QTableView>
#include <QVBoxLayout>

#include "analysis/overlays/overlay_sources.h"
#include "window/controls/plain_text.h"
#include "window/models/overlay_table.h"
#include "window/models/property_table.h"
#include "window/panels/lists.h"

namespace opscope::gui {
namespace {

std::string noteOn(const diagram::Overlay& overlay) {
  std::string note = counted(std::ssize(overlay.entries), "value");
  if (overlay.rollUp == diagram::Overlay::RollUp::Sum) {
    double total = 0;
    for (const diagram::Overlay::Entry& entry : overlay.entries) total += entry.value.value_or(0);
    if (total != 0) note += ", " + overlay.format(total) + " in all";
  }
  if (!overlay.unmatched.empty()) note += ". " + diagram::describeUnmatched(overlay);
  return note;
}

}  // namespace

OverlayPanel::OverlayPanel(GraphState& state, RunState& run, QWidget* parent)
    : QWidget(parent),
      state_(state),
      run_(run),
      picker_(new QComboBox),
      note_(plainLabel({}, "faint")),
      view_(new QTableView),
      table_(new OverlayTable(this)) {
  picker_->setObjectName("overlayPicker");
  picker_->setAccessibleName(tr("Overlay"));
  picker_->addItem(tr("No overlay"));
  for (const OverlaySource& source : overlaySources()) picker_->addItem(shown(source.name));
  picker_->addItem(tr("From a file…"));
  picker_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  connect(picker_, &QComboBox::activated, this, &OverlayPanel::pick);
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
  view_->setTextElideMode(Qt::ElideLeft);
  view_->verticalHeader()->hide();
  view_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 9);
  view_->horizontalHeader()->setDefaultSectionSize(fontMetrics().horizontalAdvance("0.000 ms") + 10);
  view_->horizontalHeader()->setHighlightSections(false);
  view_->horizontalHeader()->setSectionResizeMode(OverlayTable::NameColumn, QHeaderView::Stretch);
  view_->horizontalHeader()->setSectionResizeMode(OverlayTable::ModuleColumn, QHeaderView::Stretch);
  onUserChoice(view_, [this](const QModelIndex& index) { state_.reveal(table_->nodeAt(index.row())); });

  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 4, 0, 0);
  layout->addWidget(picker_);
  layout->addWidget(note_);
  layout->addWidget(view_, 1);
  connect(&state, &GraphState::overlayChanged, this, &OverlayPanel::showOverlay);
  connect(&state, &GraphState::documentChanged, &job_, &Job::cancel);
  connect(&job_, &Job::busyChanged, this,
          [this](bool busy) { busy ? note_->setText(tr("Working…")) : showOverlay(); });
}

void OverlayPanel::pick(int index) {
  job_.cancel();
  if (index == 0) return state_.setOverlay(nullptr);
  if (index > std::ssize(overlaySources())) return browse();
  picker_->setCurrentIndex(index);
  choose(overlaySources()[index - 1].name);
}

void OverlayPanel::browse() {
  const QString folder = QFileInfo(QString::fromStdString(state_.document()->path)).path();
  const QString path = QFileDialog::getOpenFileName(
      this, tr("Open an Overlay"), folder, tr("Profiles and node data (*.json *.csv *.txt);;All files (*)"));
  path.isEmpty() ? showOverlay() : choose(path.toStdString());
}

std::string OverlayPanel::choice() const {
  return chosenOverlay_.lock() == state_.overlay() && state_.overlay() ? choice_ : "";
}

void OverlayPanel::choose(const std::string& choice) {
  const auto source = std::ranges::find(overlaySources(), choice, &OverlaySource::name);
  const OverlayMaker make = source != overlaySources().end() ? source->make : overlayFromFile(choice);
  job_.start(
      [document = state_.document(), bench = run_.workbench(), make](const Task& task) {
        task.report("Making the overlay");
        return std::make_shared<const diagram::Overlay>(make(*document, *bench, task));
      },
      [this, choice](OverlayPtr overlay) {
        choice_ = choice;
        chosenOverlay_ = overlay;
        state_.setOverlay(std::move(overlay));
        Q_EMIT chosen();
      });
}

void OverlayPanel::showOverlay() {
  const OverlayPtr& overlay = state_.overlay();
  const QString title = overlay ? shown(overlay->title, 60) : picker_->itemText(0);
  picker_->setPlaceholderText(title);
  picker_->setCurrentIndex(picker_->findText(title));
  note_->setText(overlay ? shown(noteOn(*overlay), 300) : tr("An overlay colours each box by a value."));
  table_->setOverlay(state_.document(), overlay);
  // The panel has room for three columns, and PyTorch's names of nodes tell the op.
  const bool namesModules = overlay && hasOrigins(*state_.document()->model);
  view_->setColumnHidden(OverlayTable::OpColumn, namesModules);
  view_->setColumnHidden(OverlayTable::ModuleColumn, !namesModules);
  view_->sortByColumn(OverlayTable::ValueColumn, Qt::DescendingOrder);
  view_->resizeColumnToContents(OverlayTable::ValueColumn);  // Part of a number reads as another.
  view_->horizontalHeader()->setVisible(overlay != nullptr);
}

}  // namespace opscope::gui
