#include "window/inspector/slice_bar.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QLabel>
#include <QSpinBox>
#include "window/models/job.h"

namespace opscope::gui {

SliceBar::SliceBar(QWidget* parent) : QWidget(parent), layout_(new QHBoxLayout(this)) {
  layout_->setContentsMargins({});
  layout_->setSpacing(4);
  addAxisPicker("Rows", true);
  addAxisPicker("Columns", false);
}

void SliceBar::addAxisPicker(const QString& title, bool rows) {
  auto* picker = axisPickers_.emplace_back(new QComboBox);
  picker->setObjectName(title.toLower() + "Axis");
  picker->setAccessibleName(title);
  picker->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  picker->setToolTip(title);
  if (!rows) layout_->addWidget(new QLabel("×"));
  layout_->addWidget(picker);
  connect(picker, &QComboBox::activated, this, [this, rows](int entry) {
    slice_.setPlaneAxis(rows, entry - 1);
    refresh();
    Q_EMIT changed();
  });
}

void SliceBar::setSlice(const Slice& slice) {
  slice_ = slice;
  for (size_t axis = positions_.size(); axis < slice.shape.size(); ++axis) {
    auto* position = positions_.emplace_back(new QSpinBox);
    position->setObjectName(QString("position%1").arg(axis));
    layout_->addWidget(position);
    connect(position, &QSpinBox::valueChanged, this, [this, axis](int value) {
      slice_.position[axis] = value;
      Q_EMIT changed();
    });
  }
  refresh();
}

void SliceBar::showOnlyPositions(std::optional<int> lineAxis) {
  if (std::exchange(lineAxis_, lineAxis) != lineAxis) refresh();
}

void SliceBar::refresh() {
  findChild<QLabel*>()->setVisible(!lineAxis_);
  const int rank = static_cast<int>(slice_.shape.size());
  for (QComboBox* picker : axisPickers_) {
    picker->setVisible(!lineAxis_);
    picker->clear();
    picker->addItem("none");
    for (int axis = 0; axis < rank; ++axis)
      picker->addItem(QString("%1 (%2)").arg(shown(slice_.nameOf(axis), 12)).arg(slice_.shape[axis]));
    picker->setCurrentIndex(1 + (picker == axisPickers_[0] ? slice_.rowAxis : slice_.columnAxis));
  }
  for (int axis = 0; axis < std::ssize(positions_); ++axis) {
    QSpinBox* position = positions_[axis];
    const bool free =
        axis < rank &&
        (lineAxis_ ? axis != *lineAxis_ : axis != slice_.rowAxis && axis != slice_.columnAxis) &&
        slice_.shape[axis] > 1;
    position->setVisible(free);
    if (!free) continue;
    const QSignalBlocker quiet(position);
    position->setPrefix(shown(slice_.nameOf(axis), 12) + ": ");
    position->setRange(0, static_cast<int>(std::min<int64_t>(slice_.shape[axis] - 1, INT_MAX)));
    position->setValue(static_cast<int>(slice_.position[axis]));
    position->setToolTip(QString("0 to %1").arg(slice_.shape[axis] - 1));
  }
}

}  // namespace opscope::gui
