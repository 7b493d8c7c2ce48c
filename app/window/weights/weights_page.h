#pragma once

#include <QWidget>

#include "window/models/graph_state.h"
#include "window/weights/tensor_findings.h"

class QLabel;
class QLineEdit;

namespace opscope::gui {

class LazyList;
class RunState;
class TensorList;

// Takes the graphs' place while the model in `a` or in `b` has none. It shows that model's tensors, and
// beside them what a search, a hunt for NaN or the comparison of the two has found.
class WeightsPage : public QWidget {
  Q_OBJECT

 public:
  WeightsPage(const GraphState& a, const GraphState& b, RunState& run, QWidget* parent = nullptr);

  void findNan(DType roundTo);  // In A, which has no graph.
  void startFind();
  bool stopFind();  // False if no search was showing.
  QList<Job*> jobs() { return {&comparing_, &hunting_, &searching_}; }

 Q_SIGNALS:
  void reported(const std::vector<Finding>& findings);
  void showingTensors();

 private:
  void showDocuments();
  void search();
  void adopt(TensorFindings found);
  void showList();
  void showTensor(const ListedTensor& tensor);
  void chooseInTree(ValueId value);
  void chooseInList(int row);
  bool treeIsOfA() const;
  const TensorFindings& listed() const;

  const GraphState& a_;
  const GraphState& b_;
  RunState& run_;
  QLineEdit* query_;
  QLabel* heading_;
  TensorList* tree_;
  QWidget* side_;
  QLabel* title_;
  LazyList* list_;
  TensorFindings findings_;
  std::optional<TensorFindings> matches_;  // Of the search, which covers the findings.
  Job comparing_{this};
  Job hunting_{this};
  Job searching_{this};
};

// Whether the two, of which the second may be null, call for that page.
bool lacksGraph(const DocumentPtr& a, const DocumentPtr& b);

}  // namespace opscope::gui
