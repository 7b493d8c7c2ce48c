#pragma once

#include <QWidget>

#include "window/inspector/slice.h"

class QComboBox;
class QHBoxLayout;
class QSpinBox;

namespace opscope::gui {

// Picks the two axes of the plane, and the position along each of the others.
class SliceBar : public QWidget {
  Q_OBJECT

 public:
  explicit SliceBar(QWidget* parent = nullptr);

  void setSlice(const Slice& slice);                    // Does not signal.
  void showOnlyPositions(std::optional<int> lineAxis);  // For a line along that axis; nothing for the plane.
  const Slice& slice() const { return slice_; }

 Q_SIGNALS:
  void changed();

 private:
  void addAxisPicker(const QString& title, bool rows);
  void refresh();

  Slice slice_;
  std::optional<int> lineAxis_;
  QHBoxLayout* layout_;
  std::vector<QComboBox*> axisPickers_;  // Rows, then columns.
  std::vector<QSpinBox*> positions_;
};

}  // namespace opscope::gui
