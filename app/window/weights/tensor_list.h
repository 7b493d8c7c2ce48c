#pragma once

#include <QTreeView>

#include "window/models/job.h"
#include "window/weights/tensor_table.h"

namespace opscope::gui {

// Shows a TensorTable, and reads the tensors that are in view for their statistics.
class TensorList : public QTreeView {
  Q_OBJECT

 public:
  explicit TensorList(QWidget* parent = nullptr);

  const DocumentPtr& document() const { return table_->document(); }
  void setDocument(const DocumentPtr& document);
  void reveal(ValueId value);  // Selects it, without `chosen`.

 Q_SIGNALS:
  void chosen(ValueId value);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  void openWhatFits();
  void readNext();

  TensorTable* table_;
  bool revealing_ = false;
  Job reading_{this};
};

}  // namespace opscope::gui
