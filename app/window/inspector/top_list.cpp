#include "window/inspector/top_list.h"

#include <QFileInfo>

#include "tensor/element_text.h"
#include "tensor/flat_index.h"
#include "window/models/job.h"

namespace opscope::gui {

TopElements topElementsOf(const TensorSummary& summary, const Slice& slice, const Labels* labels,
                          const Task& task) {
  const std::optional<size_t> axis = labels != nullptr ? labels->axisIn(slice.shape) : std::nullopt;
  if (!axis || summary.largest.empty()) return {summary.largest};
  Slice line = slice;
  line.rowAxis = -1;
  line.columnAxis = static_cast<int>(*axis);
  const DeviceTensor values = DeviceTensor::onHost(line.read(summary.tensor, line.allCells()));
  TopElements top{.labelSource = labels->source};
  for (const int64_t index : values.largest(summary.largest.size(), task)) {
    top.elements.push_back({line.flatIndex(0, index), formatElement(values.read(index), 0)});
    top.labels.push_back(labels->names[index]);
  }
  return top;
}

TopList::TopList(QWidget* parent) : QTreeWidget(parent) {
  setObjectName("topList");
  setHeaderLabels({"Rank", "Index", "Value", "Label"});
  setRootIsDecorated(false);
  setFrameShape(QFrame::NoFrame);
  connect(this, &QTreeWidget::itemActivated, this, [this](QTreeWidgetItem* item) {
    Q_EMIT elementActivated(top_.elements[indexOfTopLevelItem(item)].flatIndex);
  });
}

void TopList::setElements(TopElements top, const Ints& shape) {
  top_ = std::move(top);
  clear();
  setColumnHidden(3, top_.labels.empty());
  const QString file = QFileInfo(shown(top_.labelSource)).fileName();
  headerItem()->setText(3, "Label, from " + (file.isEmpty() ? "the model" : file));
  for (size_t i = 0; i < top_.elements.size(); ++i) {
    const TensorSummary::Element& element = top_.elements[i];
    addTopLevelItem(new QTreeWidgetItem(
        {QString::number(i + 1), shown(toString(unflatten(shape, element.flatIndex))), shown(element.text),
         i < top_.labels.size() ? shown(top_.labels[i], 200) : QString()}));
  }
  for (int column = 0; column < 3; ++column)
    setColumnWidth(column, std::max(sizeHintForColumn(column), 36) + 20);
}

std::optional<int64_t> TopList::currentElement() const {
  if (top_.elements.empty()) return std::nullopt;
  return top_.elements[std::max(currentIndex().row(), 0)].flatIndex;
}

}  // namespace opscope::gui
