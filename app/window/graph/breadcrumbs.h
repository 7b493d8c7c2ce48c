#pragma once

#include <QWidget>

#include "window/models/graph_state.h"

class QComboBox;

namespace opscope::gui {

// Where the selection is: the file, a picker for its signatures and graphs, then the groups around it.
class Breadcrumbs : public QWidget {
  Q_OBJECT

 public:
  explicit Breadcrumbs(GraphState& state, QWidget* parent = nullptr);

 protected:
  void resizeEvent(QResizeEvent* /*event*/) override { showPath(); }

 private:
  void listEntries();
  void showPath();
  void addCrumb(const QString& text, const std::function<void()>& go);
  diagram::GroupId innermostGroup() const;

  GraphState& state_;
  QComboBox* picker_;
  std::vector<Entry> entries_;  // By the picker's item data.
  QWidget* path_ = nullptr;
};

}  // namespace opscope::gui
