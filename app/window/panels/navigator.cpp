#include "window/panels/navigator.h"

#include <QLabel>
#include <QLineEdit>
#include <QScopedValueRollback>
#include <QTabWidget>
#include <QTreeView>
#include <QVBoxLayout>

#include <QScrollBar>
#include "window/controls/plain_text.h"
#include "window/models/find_index.h"
#include "window/models/outline_model.h"
#include "window/models/property_table.h"
#include "window/panels/icons.h"
#include "window/panels/lists.h"
#include "window/panels/property_view.h"

namespace opscope::gui {
namespace {

LazyList::Row resultRow(const Document& document, const Target& target) {
  std::string detail = kindOf(document, target);
  diagram::Category category = diagram::Category::Terminal;
  if (const auto* ref = std::get_if<NodeRef>(&target)) {
    const Node& node = nodeAt(*document.model, *ref);
    category = diagram::categoryNamed(node.schema != nullptr ? node.schema->category : "");
    const std::vector<TensorRef> outputs = outputsOf(*document.model, *ref);
    const TensorType type = outputs.empty() ? TensorType() : document.typeOf(outputs.front());
    if (type.dtype != DType::Unknown) detail += " · " + type.toString();
  }
  if (const std::string module = document.moduleLabelOf(target); !module.empty())
    detail = module + " · " + detail;
  if (const GraphId root = document.rootOf(target); root != document.entry.root) {
    detail += " · in " + graphTitle(*document.model, root);
  }
  return {shown(document.nameOf(target), 300), shown(detail, 300), category};
}

}  // namespace

Navigator::Navigator(GraphState& state, const FindingList& findings, QWidget* overlayPanel, QWidget* parent)
    : QWidget(parent),
      state_(state),
      query_(new QLineEdit),
      tabs_(new QTabWidget),
      resultCount_(plainLabel({}, "faint")),
      results_(new LazyList(2)),
      outline_(new QTreeView),
      outlineModel_(new OutlineModel(this)),
      findings_(new PropertyView) {
  query_->setObjectName("findField");
  query_->setAccessibleName(tr("Find"));
  query_->setPlaceholderText(tr("Find a name, module or op"));
  query_->addAction(icon(Icon::Find), QLineEdit::LeadingPosition);
  connect(query_, &QLineEdit::textChanged, this, &Navigator::find);
  connect(query_, &QLineEdit::returnPressed, this, &Navigator::pickResult);

  findings_->setObjectName("findings");
  findings_->setAccessibleName(tr("Findings"));
  findings_->document()->setDocumentMargin(4);
  connect(findings_, &PropertyView::followed, this, &Navigator::followed);
  connect(&findings, &FindingList::changed, this, [this, &findings] {
    const int position = findings_->verticalScrollBar()->value(), count = findings.alarmCount();
    findings_->setSheet(findings.table());
    findings_->verticalScrollBar()->setValue(position);
    tabs_->setTabText(tabs_->indexOf(findings_), count == 0 ? tr("Findings") : tr("Findings %1").arg(count));
  });
  connect(&findings, &FindingList::reported, this, &Navigator::showFindings);
  connect(&findJob_, &Job::failed, this, &Navigator::failed);
  tabs_->addTab(makeOutline(), tr("Outline"));
  tabs_->addTab(findings_, tr("Findings"));
  tabs_->addTab(overlayPanel, tr("Overlay"));
  tabs_->setUsesScrollButtons(false);

  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(8, 2, 8, 4);
  layout->setSpacing(4);
  layout->addWidget(query_);
  layout->addWidget(tabs_);
  layout->addWidget(makeResults());
  connect(&state, &GraphState::documentChanged, this, &Navigator::showDocument);
  connect(&state, &GraphState::selectionChanged, this, &Navigator::followSelection);
}

QWidget* Navigator::makeResults() {
  results_->setObjectName("findResults");
  results_->steerFrom(query_);
  connect(results_, &LazyList::chosen, this, [this](int row) { state_.reveal(found_[row]); });
  resultsPage_ = new QWidget;
  auto* layout = new QVBoxLayout(resultsPage_);
  layout->setContentsMargins(0, 4, 0, 0);
  resultCount_->setIndent(6);
  layout->addWidget(resultCount_);
  layout->addWidget(results_);
  resultsPage_->hide();
  return resultsPage_;
}

QWidget* Navigator::makeOutline() {
  outline_->setObjectName("outline");
  outline_->setProperty("flat", true);
  outline_->setModel(outlineModel_);
  outline_->setItemDelegate(new LabelDelegate(1, outline_));
  outline_->setHeaderHidden(true);
  outline_->setUniformRowHeights(true);
  outline_->setIndentation(14);
  onUserChoice(outline_, [this](const QModelIndex& index) {
    if (following_) return;
    const QScopedValueRollback guard(following_, true);
    if (const std::optional<Target> target = outlineModel_->targetAt(index)) state_.reveal(*target);
  });
  // Another graph replaces the outline, so the arrow keys must be able to pass its row.
  const auto openGraph = [this](const QModelIndex& index) {
    if (const std::optional<Entry> entry = outlineModel_->entryAt(index)) state_.showEntry(*entry);
  };
  connect(outline_, &QTreeView::clicked, this, openGraph);
  connect(outline_, &QTreeView::activated, this, openGraph);
  return outline_;
}

void Navigator::showDocument() {
  outlineModel_->setDocument(state_.document());
  index_ = std::make_shared<std::unique_ptr<FindIndex>>();
  showResults({});
  find();
}

void Navigator::showFindings() {
  showTab(findings_);
  findings_->verticalScrollBar()->setValue(0);
}

void Navigator::followSelection() {
  if (following_) return;
  const QScopedValueRollback guard(following_, true);
  const std::vector<Target>& selection = state_.selection();
  outline_->setCurrentIndex(selection.size() == 1 ? outlineModel_->indexOf(selection.front())
                                                  : QModelIndex());
}

void Navigator::startFind() {
  query_->setFocus();
  query_->selectAll();
}

bool Navigator::stopFind() {
  const bool finding = !query_->text().isEmpty() || query_->hasFocus();
  query_->clear();
  if (finding) Q_EMIT finished();
  return finding;
}

void Navigator::showTab(QWidget* tab) {
  query_->clear();
  tabs_->setCurrentWidget(tab);
}

void Navigator::find() {
  const std::string query = query_->text().trimmed().toStdString();
  pickWhenFound_ = false;
  tabs_->setVisible(query.empty());
  resultsPage_->setVisible(!query.empty());
  if (query.empty() || !state_.document()) {
    findJob_.cancel();
    return showResults({});
  }
  if (found_.empty()) resultCount_->setText(tr("Searching…"));
  findJob_.start(
      [index = index_, document = state_.document(), query](const Task& task) {
        // The next letter cancels this search, but needs the same index.
        if (!*index) *index = std::make_unique<FindIndex>(document);
        return (*index)->find(query, task);
      },
      [this](std::vector<Target> found) {
        showResults(std::move(found));
        if (pickWhenFound_) pickResult();
      });
}

void Navigator::showResults(std::vector<Target> found) {
  found_ = std::move(found);
  state_.setMatches(found_);
  resultCount_->setText(found_.empty() ? tr("Nothing matches")
                                       : shown(counted(std::ssize(found_), "result")));
  results_->setRows(std::ssize(found_),
                    [this](int row) { return resultRow(*state_.document(), found_[row]); });
}

void Navigator::pickResult() {
  pickWhenFound_ = findJob_.busy();
  if (pickWhenFound_ || found_.empty()) return;
  const int row = std::max(results_->currentIndex().row(), 0);
  row == results_->currentIndex().row() ? state_.reveal(found_[row])
                                        : results_->setCurrentIndex(results_->model()->index(row, 0));
  Q_EMIT finished();
}

}  // namespace opscope::gui
