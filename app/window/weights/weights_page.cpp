#include "window/weights/weights_page.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QSplitter>

#include "window/controls/plain_text.h"
#include "window/models/run_state.h"
#include "window/panels/icons.h"
#include "window/panels/lists.h"
#include "window/weights/tensor_list.h"

namespace opscope::gui {

bool lacksGraph(const DocumentPtr& a, const DocumentPtr& b) { return a && (a->tensors || (b && b->tensors)); }

WeightsPage::WeightsPage(const GraphState& a, const GraphState& b, RunState& run, QWidget* parent)
    : QWidget(parent),
      a_(a),
      b_(b),
      run_(run),
      query_(new QLineEdit),
      heading_(plainLabel({}, "faint")),
      tree_(new TensorList),
      side_(new QWidget),
      title_(plainLabel({}, "heading")),
      list_(new LazyList(2)) {
  query_->setObjectName("tensorQuery");
  query_->setAccessibleName(tr("Find"));
  query_->setPlaceholderText(tr("Find a name, type or shape"));
  query_->addAction(icon(Icon::Find), QLineEdit::LeadingPosition);
  query_->setFixedWidth(300);
  heading_->setMinimumWidth(1);
  auto* top = new QHBoxLayout;
  top->setSpacing(12);
  top->addWidget(query_);
  top->addWidget(heading_, 1);

  list_->setObjectName("tensorFindings");
  list_->steerFrom(query_);
  title_->setIndent(6);
  auto* sideColumn = new QVBoxLayout(side_);
  sideColumn->setContentsMargins(0, 3, 4, 0);
  sideColumn->addWidget(title_);
  sideColumn->addWidget(list_);
  auto* splitter = new QSplitter;
  splitter->addWidget(side_);
  splitter->addWidget(tree_);
  splitter->setChildrenCollapsible(false);
  splitter->setStretchFactor(1, 1);
  splitter->setSizes({340, 700});
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(8, 6, 0, 0);
  column->addLayout(top);
  column->addWidget(splitter, 1);
  setFocusProxy(tree_);

  connect(query_, &QLineEdit::textChanged, this, &WeightsPage::search);
  connect(query_, &QLineEdit::returnPressed, this, [this] {
    if (!listed().tensors.empty()) chooseInList(std::max(list_->currentIndex().row(), 0));
  });
  connect(tree_, &TensorList::chosen, this, &WeightsPage::chooseInTree);
  connect(list_, &LazyList::chosen, this, &WeightsPage::chooseInList);
  for (const GraphState* state : {&a, &b})
    connect(state, &GraphState::documentChanged, this, &WeightsPage::showDocuments);
  showList();
}

bool WeightsPage::treeIsOfA() const { return tree_->document() == a_.document(); }
const TensorFindings& WeightsPage::listed() const { return matches_ ? *matches_ : findings_; }

void WeightsPage::showDocuments() {
  const DocumentPtr &a = a_.document(), &b = b_.document();
  const DocumentPtr inTree = !lacksGraph(a, b) ? nullptr : a->tensors ? a : b;
  if (!inTree && !tree_->document()) return;
  for (Job* job : jobs()) job->cancel();
  if (inTree != tree_->document()) tree_->setDocument(inTree);
  findings_ = {};
  matches_.reset();
  search();
  Q_EMIT reported({});
  heading_->setText(inTree && b ? tr("A: %1     B: %2").arg(shown(a->path), shown(b->path)) : QString());
  if (!inTree || !b) return;
  comparing_.start([a, b](const Task& task) { return compareAsWeights(*a->model, *b->model, task); },
                   [this](TensorFindings found) { adopt(std::move(found)); });
}

void WeightsPage::findNan(DType roundTo) {
  hunting_.start([model = a_.document()->model,
                  roundTo](const Task& task) { return findNanInWeights(*model, roundTo, task); },
                 [this](TensorFindings found) { adopt(std::move(found)); });
}

void WeightsPage::adopt(TensorFindings found) {
  findings_ = std::move(found);
  query_->clear();
  showList();
  Q_EMIT reported(findings_.summary);
  if (findings_.tensors.empty() || !findings_.tensors[0].isAlarming) return;
  list_->setCurrentIndex(list_->model()->index(0, 0));
  chooseInList(0);
}

void WeightsPage::search() {
  if (query_->text().isEmpty() || !tree_->document()) {
    searching_.cancel();
    matches_.reset();
    return showList();
  }
  searching_.start([model = tree_->document()->model, words = query_->text().toStdString()](
                       const Task& /*task*/) { return findByName(*model, words); },
                   [this](TensorFindings found) {
                     if (!treeIsOfA()) {
                       for (ListedTensor& tensor : found.tensors) std::swap(tensor.a, tensor.b);
                     }
                     matches_ = std::move(found);
                     showList();
                   });
}

void WeightsPage::startFind() {
  query_->setFocus();
  query_->selectAll();
}

bool WeightsPage::stopFind() {
  if (query_->text().isEmpty()) return false;
  query_->clear();
  tree_->setFocus();
  return true;
}

void WeightsPage::showList() {
  const TensorFindings& now = listed();
  title_->setText(shown(now.title));
  side_->setVisible(matches_ || !now.tensors.empty());
  list_->setRows(static_cast<int>(now.tensors.size()), [tensors = now.tensors, a = a_.document(),
                                                        b = b_.document()](int row) {
    const ListedTensor& tensor = tensors[row];
    return LazyList::Row{shown(tensor.a ? a->nameOf(*tensor.a) : b->nameOf(*tensor.b), 300),
                         shown(tensor.detail, 300),
                         tensor.isAlarming ? diagram::Category::Activation : diagram::Category::Terminal};
  });
}

void WeightsPage::chooseInList(int row) {
  const ListedTensor& tensor = listed().tensors[row];
  const std::optional<TensorRef>& inTree = treeIsOfA() ? tensor.a : tensor.b;
  inTree ? tree_->reveal(inTree->value) : tree_->clearSelection();
  inTree&& matches_ ? chooseInTree(inTree->value) : showTensor(tensor);
}

void WeightsPage::chooseInTree(ValueId value) {
  const auto side = treeIsOfA() ? &ListedTensor::a : &ListedTensor::b;
  ListedTensor alone;
  alone.*side = TensorRef{{}, value};
  const auto found = std::ranges::find(findings_.tensors, alone.*side, side);
  showTensor(found != findings_.tensors.end() ? *found : alone);
}

void WeightsPage::showTensor(const ListedTensor& tensor) {
  Q_EMIT showingTensors();
  run_.show(entriesFor(tensor, a_.document()->model, b_.document() ? b_.document()->model : nullptr));
}

}  // namespace opscope::gui
