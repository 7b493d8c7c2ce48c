#include "window/panels/navigator.h"

#include <QLabel>
#include <QLineEdit>
#include <QScopedValueRollback>
#include <QTabWidget>
#include <QTreeView>
#include <QVBoxLayout>

#include "window/controls/plain_text.h"
#include "window/models/find_index.h"
#include "window/models/outline_model.h"
#include "window/models/property_table.h"
#include "window/panels/icons.h"
#include "window/panels/lists.h"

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

Navigator::Navigator(GraphState& state, QWidget* overlayPanel, QWidget* parent)
    : QWidget(parent),
      state_(state),
      query_(new QLineEdit),
      tabs_(new QTabWidget),
      resultCount_(plainLabel({}, "faint")),
      results_(new LazyList(2)),
      outline_(new QTreeView),
      outlineModel_(new OutlineModel(this)),
      problems_(new LazyList(2)) {
  query_->setObjectName("findField");
  query_->setAccessibleName(tr("Find"));
  query_->setPlaceholderText(tr("Find a name, module, op or shape"));
  query_->addAction(icon(Icon::Find), QLineEdit::LeadingPosition);
  connect(query_, &QLineEdit::textChanged, this, &Navigator::find);
  connect(query_, &QLineEdit::returnPressed, this, &Navigator::pickResult);

  problems_->setObjectName("problems");
  problems_->setEmptyText(tr("No problems found."));
  connect(problems_, &LazyList::chosen, this, [this](int row) {
    if (const std::optional<Target> target = problemTargets_[row]) state_.reveal(*target);
  });
  connect(&findJob_, &Job::failed, this, &Navigator::failed);
  tabs_->addTab(makeOutline(), tr("Outline"));
  tabs_->addTab(problems_, tr("Problems"));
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
  showProblems();
  index_ = std::make_shared<std::unique_ptr<FindIndex>>();
  showResults({});
  find();
}

void Navigator::showProblems() {
  const DocumentPtr& document = state_.document();
  std::vector<ListedProblem> findings = document ? problemsOf(*document) : std::vector<ListedProblem>();
  problemTargets_.clear();
  for (const ListedProblem& finding : findings) problemTargets_.push_back(finding.target);
  const int count = std::ssize(findings);
  tabs_->setTabText(tabs_->indexOf(problems_), count == 0 ? tr("Problems") : tr("Problems %1").arg(count));
  problems_->setRows(count, [document, findings = std::move(findings)](int row) {
    const ListedProblem& finding = findings[row];
    if (!finding.target) return LazyList::Row{tr("The file"), shown(finding.text, 300)};
    const std::string module = document->moduleLabelOf(*finding.target);
    return LazyList::Row{
        shown(document->nameOf(*finding.target) + (module.empty() ? "" : " · ") + module, 300),
        shown(finding.text, 300)};
  });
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
  resultCount_->setText(found_.empty() ? tr("Nothing matches")
                                       : shown(counted(std::ssize(found_), "result")));
  results_->setRows(std::ssize(found_),
                    [this](int row) { return resultRow(*state_.document(), found_[row]); });
}

void Navigator::pickResult() {
  pickWhenFound_ = findJob_.busy();
  if (pickWhenFound_ || found_.empty()) return;
  if (!results_->currentIndex().isValid()) results_->setCurrentIndex(results_->model()->index(0, 0));
  Q_EMIT finished();
}

}  // namespace opscope::gui
