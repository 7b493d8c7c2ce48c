#pragma once

#include <QWidget>

#include "window/models/run_state.h"

namespace opscope::gui {

class PropertyView;
class TensorViewer;

// Shows a RunState's tensors: the viewer, its node's inputs or a pinned tensor beside it, and why one element
// has its value.
class RunPanel : public QWidget {
  Q_OBJECT

 public:
  explicit RunPanel(RunState& state, QWidget* parent = nullptr);

  TensorViewer& viewer() { return *viewer_; }
  QList<QAction*> tensorActions() const { return {why_, back_, operands_, pin_}; }  // For a window's menus.
  bool busy() const;  // Running, or drawing what came of it.

 Q_SIGNALS:
  void failed(const QString& message);  // Of something that the viewer was asked to do.

 protected:
  void showEvent(QShowEvent* /*event*/) override { state_.setWatched(true); }
  void hideEvent(QHideEvent* /*event*/) override { state_.setWatched(false); }

 private:
  void makeActions();
  QWidget* makeWhy();
  void showModel();
  void showTensors();
  void showBeside();
  void pin(bool pins);

  RunState& state_;
  TensorViewer* viewer_;
  TensorViewer* beside_;
  PropertyView* sources_;
  QWidget* whyPane_ = nullptr;
  QAction* why_ = nullptr;
  QAction* back_ = nullptr;
  QAction* operands_ = nullptr;
  QAction* pin_ = nullptr;
  std::string modelPath_;
};

}  // namespace opscope::gui
