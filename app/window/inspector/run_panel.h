#pragma once

#include <QWidget>

#include "window/models/run_state.h"

namespace opscope::gui {

class TensorViewer;

// Run and inspect: shows a RunState as its inputs, the Run button and the tensor viewer.
class RunPanel : public QWidget {
  Q_OBJECT

 public:
  explicit RunPanel(RunState& state, QWidget* parent = nullptr);

  bool busy() const;  // Running, or drawing what came of it.

 Q_SIGNALS:
  void failed(const QString& message);  // Of something that the viewer was asked to do.

 protected:
  void showEvent(QShowEvent* /*event*/) override { state_.setWatched(true); }
  void hideEvent(QHideEvent* /*event*/) override { state_.setWatched(false); }

 private:
  QLayout* makeButtons();
  QWidget* makeProgress();
  QWidget* makeFollowSwitch();
  void showModel();
  void showTensors();

  RunState& state_;
  TensorViewer* viewer_;
  std::string modelPath_;
};

}  // namespace opscope::gui
