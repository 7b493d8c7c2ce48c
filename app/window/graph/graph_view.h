#pragma once

#include <QWidget>

#include "window/models/graph_state.h"

namespace opscope::gui {

class Canvas;

// One model's graph with its breadcrumbs, minimap and keys. It stands alone, so a window can hold several;
// state() is the way to give it a model, to select or reveal a node, and to set an overlay.
class GraphView : public QWidget {
  Q_OBJECT

 public:
  explicit GraphView(QWidget* parent = nullptr);
  ~GraphView() override;

  GraphState& state() { return state_; }
  Canvas& canvas() { return *canvas_; }

  // For a window's menus. Their keys work while this view has the focus.
  const QList<QAction*>& zoomActions() const { return zoomActions_; }
  const QList<QAction*>& goActions() const { return goActions_; }
  const QList<QAction*>& selectionActions() const { return selectionActions_; }

 private:
  QAction* makeAction(QList<QAction*>& group, const QString& text, const QList<QKeySequence>& keys,
                      const std::function<void()>& act);
  void makeZoomActions();
  void makeGoActions();
  void makeSelectionActions();
  QWidget* makeHeader();
  void copyNames() const;

  GraphState state_;
  Canvas* canvas_;
  QList<QAction*> zoomActions_;
  QList<QAction*> goActions_;
  QList<QAction*> selectionActions_;
};

}  // namespace opscope::gui
