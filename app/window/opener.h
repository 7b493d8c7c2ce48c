#pragma once

#include <QTimer>

#include "window/models/graph_state.h"
#include "window/models/remembered_work.h"
#include "window/models/run_state.h"

namespace opscope::gui {

class Docks;
class OverlayPanel;

// Opens models as they were left, and remembers how they are left.
class Opener : public QObject {
  Q_OBJECT

 public:
  Opener(GraphState& state, RunState& run, OverlayPanel& overlays, Docks& docks, QObject* parent);

  void open(const std::string& path);  // The model that is open stays until the new one has been read.
  void openAsSetUp(const std::string& path, const std::shared_ptr<const RunSetup>& setup);
  void reload();
  void remember();
  Job& job() { return job_; }

 Q_SIGNALS:
  void replacing();  // Another model is about to show.
  void opened();
  void warned(const QString& message);

 private:
  RememberedWork currentWork() const;
  void load(const std::string& path, const std::optional<RememberedWork>& given);

  GraphState& state_;
  RunState& run_;
  OverlayPanel& overlays_;
  Docks& docks_;
  std::string awaitedOverlay_;  // For when the graph has been laid out.
  QTimer saving_;
  Job job_{this};
};

}  // namespace opscope::gui
