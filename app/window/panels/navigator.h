#pragma once

#include <QWidget>

#include "window/models/findings.h"
#include "window/models/graph_state.h"

class QLabel;
class QLineEdit;
class QTabWidget;
class QTreeView;

namespace opscope::gui {

class FindIndex;
class LazyList;
class OutlineModel;
class PropertyView;

// The ways to get to a node: find, the outline, the findings and the overlay's table.
class Navigator : public QWidget {
  Q_OBJECT

 public:
  Navigator(GraphState& state, const FindingList& findings, QWidget* overlayPanel, QWidget* parent = nullptr);

  void startFind();
  bool stopFind();  // False if no search was showing.
  void showTab(QWidget* tab);
  void showFindings();
  QSize sizeHint() const override { return {246, 400}; }

 Q_SIGNALS:
  void finished();  // The user has picked a result, and is done with the search field.
  void followed(const SheetLink& link);
  void failed(const QString& message);

 private:
  QWidget* makeResults();
  QWidget* makeOutline();
  void showDocument();
  void followSelection();
  void find();
  void showResults(std::vector<Target> found);
  void pickResult();

  GraphState& state_;
  QLineEdit* query_;
  QTabWidget* tabs_;
  QWidget* resultsPage_ = nullptr;
  QLabel* resultCount_;
  LazyList* results_;
  std::vector<Target> found_;
  bool pickWhenFound_ = false;
  QTreeView* outline_;
  OutlineModel* outlineModel_;
  bool following_ = false;  // The outline and the graph are being brought into step.
  PropertyView* findings_;
  std::shared_ptr<std::unique_ptr<FindIndex>> index_;  // Only the job's thread looks inside.
  Job findJob_{this};
};

}  // namespace opscope::gui
