#include "window/weights/tensor_list.h"

#include <QHeaderView>
#include <QScopedValueRollback>

#include "window/panels/lists.h"

namespace opscope::gui {

TensorList::TensorList(QWidget* parent) : QTreeView(parent), table_(new TensorTable(this)) {
  setObjectName("tensorTree");
  setAccessibleName(tr("Tensors"));
  setProperty("flat", true);
  setModel(table_);
  setUniformRowHeights(true);
  setAllColumnsShowFocus(true);
  setIndentation(16);
  setTextElideMode(Qt::ElideMiddle);
  const int letter = fontMetrics().horizontalAdvance(u'0');
  header()->setDefaultSectionSize(11 * letter);
  setColumnWidth(TensorTable::Name, 40 * letter);
  setColumnWidth(TensorTable::Type, 24 * letter);
  setColumnWidth(TensorTable::Zeros, 9 * letter);
  onUserChoice(this, [this](const QModelIndex& index) {
    const TensorTree::Branch& branch = table_->branchAt(index);
    if (!revealing_ && branch.isTensor()) Q_EMIT chosen(branch.first);
  });
}

void TensorList::setDocument(const DocumentPtr& document) {
  reading_.cancel();
  table_->setDocument(document);
  if (document) openWhatFits();
}

// Of layers that repeat, the first stands for the rest.
void TensorList::openWhatFits() {
  constexpr size_t mostRows = 150;
  const TensorTree& tree = *document()->tensors;
  std::vector<int32_t> queue = {0};
  size_t rows = 0;
  for (size_t next = 0; next < queue.size(); ++next) {
    const size_t more = tree.branches[queue[next]].children.size();
    if (next > 0 && (more == 0 || rows + more > mostRows)) continue;
    rows += more;
    if (next > 0) expand(table_->indexOfBranch(queue[next]));
    for (const TensorTree::Run& run : tree.childrenOf(queue[next], true)) queue.push_back(run.branch);
  }
}

void TensorList::reveal(ValueId value) {
  const QScopedValueRollback guard(revealing_, true);
  const QModelIndex index = table_->indexOfBranch(document()->tensors->branchOfValue[value]);
  setCurrentIndex(index);
  scrollTo(index, PositionAtCenter);
}

void TensorList::paintEvent(QPaintEvent* event) {
  QTreeView::paintEvent(event);
  readNext();
}

// A large tensor goes alone, so that rows fill in one by one and scrolling away stops the work.
void TensorList::readNext() {
  if (reading_.busy() || !document()) return;
  constexpr double mostElements = 4 << 20;
  std::vector<ValueId> values;
  double elements = 0;
  for (QModelIndex index = indexAt({0, 0}); index.isValid() && visualRect(index).top() < viewport()->height();
       index = indexBelow(index)) {
    const TensorTree::Branch& branch = table_->branchAt(index);
    if (!branch.isTensor() || table_->hasFigures(branch.first)) continue;
    elements += branch.elements;
    if (elements > mostElements && !values.empty()) break;
    values.push_back(branch.first);
  }
  if (values.empty()) return;
  reading_.start(
      [model = document()->model, values](const Task& task) {
        std::vector<WeightFigures> figures;
        figures.reserve(values.size());
        for (const ValueId value : values)
          figures.push_back(figuresOf(model->graphs[0], value, value + 1, task)[0]);
        return figures;
      },
      [this, values](const std::vector<WeightFigures>& figures) {
        for (size_t i = 0; i < values.size(); ++i) table_->setFigures(values[i], figures[i]);
        readNext();
      });
}

}  // namespace opscope::gui
