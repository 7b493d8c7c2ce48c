#pragma once

#include <QList>
#include <QObject>

class QDockWidget;
class QMainWindow;

namespace opscope::gui {

enum class WindowPage : uint8_t { Start, Graphs, Weights };

// Gives the graph the room: Properties comes with a selection and the tensors with a result, and both go
// again.
class Docks : public QObject {
  Q_OBJECT

 public:
  // The timeline takes the place of the tensors' title.
  Docks(QMainWindow& window, QWidget* navigator, QWidget* properties, QWidget* tensors, QWidget* timeline);

  QList<QDockWidget*> all() const { return {navigator_, properties_, tensors_}; }
  bool showsTensors() const;

  void showPage(WindowPage page);
  void showNavigator();
  void showProperties();
  void offerProperties();  // Unless the user has closed the dock for good.
  void showTensors();
  // Each is false if there was nothing to do.
  bool dismissProperties();
  bool foldTensors();
  bool shrink();
  // The viewer if it has the focus, and else the graph; or back.
  void toggleEnlarged();
  void save();

 private:
  QDockWidget* add(const QString& title, Qt::DockWidgetArea area, QWidget* content);
  QByteArray restingState();

  QMainWindow& window_;
  QDockWidget* navigator_;
  QDockWidget* properties_;
  QDockWidget* tensors_;
  QByteArray withGraph_;        // How they stand with a graph open.
  QByteArray beforeEnlarging_;  // Empty unless something is enlarged.
  WindowPage page_ = WindowPage::Start;
  bool propertiesAreDismissed_ = false;
  bool tensorsHaveGrown_ = false;
};

}  // namespace opscope::gui
