#pragma once

#include <QTreeWidget>

#include "inputs/labels.h"
#include "window/inspector/slice.h"
#include "window/inspector/tensor_summary.h"

namespace opscope::gui {

// The largest elements of a tensor. With labels, those of one line along their axis: one token's, or one
// image's.
struct TopElements {
  std::vector<TensorSummary::Element> elements;
  std::vector<std::string> labels;
  std::string labelSource;
};

// `labels` may be null.
TopElements topElementsOf(const TensorSummary& summary, const Slice& slice, const Labels* labels,
                          const Task& task);

class TopList : public QTreeWidget {
  Q_OBJECT

 public:
  explicit TopList(QWidget* parent = nullptr);
  void setElements(TopElements top, const Ints& shape);
  std::optional<int64_t> currentElement() const;

 Q_SIGNALS:
  void elementActivated(qint64 flatIndex);

 private:
  TopElements top_;
};

}  // namespace opscope::gui
