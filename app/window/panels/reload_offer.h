#pragma once

#include <QFileSystemWatcher>

#include "window/models/graph_state.h"
#include "window/panels/notices.h"

namespace opscope::gui {

// Appears when the file of the model on show is rewritten or removed, and goes when another has been read.
class ReloadOffer : public MessageBar {
 public:
  ReloadOffer(const GraphState& state, const std::function<void()>& reload);

 private:
  void watch(const DocumentPtr& document);
  void stopWatching();

  QFileSystemWatcher watcher_;
  std::weak_ptr<const Model> watched_;
};

}  // namespace opscope::gui
