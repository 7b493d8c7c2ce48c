#pragma once

#include <QDialog>

#include "window/models/job.h"
#include "window/models/property_table.h"

class QComboBox;
class QLineEdit;

namespace opscope::gui {

class LazyList;
class PropertyView;

// Lists the ops of every format's catalogue, with their arguments and whether opscope can run them.
class OpBrowser : public QDialog {
  Q_OBJECT

 public:
  explicit OpBrowser(QWidget* parent = nullptr);

  void showOp(const OpLink& op);

 private:
  struct Op {
    std::string formatId;
    std::shared_ptr<const Catalog> catalog;
    const OpSchema* schema = nullptr;
    QString words;  // What the filter searches.
  };

  static std::vector<Op> listOps(const Task& task);
  void filter();

  QLineEdit* query_;
  QComboBox* format_;
  LazyList* list_;
  PropertyView* properties_;
  std::vector<Op> ops_;
  std::vector<const Op*> listed_;
  OpLink wanted_;
  Job job_{this};
};

}  // namespace opscope::gui
