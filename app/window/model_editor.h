#pragma once

#include "analysis/repair/edits.h"
#include "window/models/graph_state.h"

class QMenu;
class QWidget;

namespace opscope::gui {

// Edits the open model in memory. Each change applies all the edits anew, so undoing one is leaving it out.
class ModelEditor : public QObject {
  Q_OBJECT

 public:
  ModelEditor(GraphState& state, QWidget& window);

  void addActions(QMenu& menu);
  void add(const std::vector<Edit>& more);
  void saveAs(const QString& path);
  bool hasEdits() const { return !edits_.empty(); }
  bool mayDiscard();  // Asks the user if some edits have not been saved.
  Job& job() { return job_; }

 Q_SIGNALS:
  void saved(const QString& path);

 private:
  void apply(const std::vector<Edit>& edits);
  void addForSelection(Edit::Kind kind);
  void fixDimensions();

  GraphState& state_;
  QWidget& window_;
  ModelPtr original_;
  ModelPtr shown_;  // What the edits made of it.
  std::vector<Edit> edits_;
  bool isSaved_ = true;
  Job job_{this};
};

}  // namespace opscope::gui
