#pragma once

#include <gmock/gmock.h>

#include <QPoint>
#include <QWidget>
#include <memory>

#include "support/testing.h"
#include "window/main_window.h"
#include "window/models/graph_state.h"

class QLineEdit;

namespace opscope::gui {

// TensorFlow text graphs.
std::string nodeText(const std::string& name, const std::string& op, const std::vector<std::string>& inputs,
                     const std::string& attributes = "");
// x[?, 3] times weights [1, -2, 3] gives `scaled`, which `left` (Relu) and `right` (Neg) read; `sum` adds
// those.
std::string diamondGraph();
// `layers` name scopes layer_N of four nodes each. They differ from each other unless `alike`.
std::string deepGraph(int layers, bool alike);

// Drives the real window as a user does: with the mouse and the keyboard.
class WindowTest : public testing::Test {
 protected:
  void SetUp() override;
  void startWindow();
  void settle();  // Waits until no work is left.
  void openGraph(const std::string& text, const std::string& fileName = "model.pbtxt");

  GraphState& state();
  QWidget& canvas();
  const Scene& scene() { return *state().scene(); }

  template <class Widget = QWidget>
  Widget& part(const char* name) {
    QWidget& widget = partNamed(name);
    return dynamic_cast<Widget&>(widget);
  }

  NodeRef node(const std::string& name);
  QPoint pointOn(const Target& target);  // On its header, in the canvas.
  QPoint onScreen(diagram::Point point);
  void click(const std::string& name, Qt::KeyboardModifiers modifiers = {});
  void clickAt(QPoint point, Qt::KeyboardModifiers modifiers = {});
  void doubleClickAt(QPoint point);
  void drag(QPoint from, QPoint to, Qt::KeyboardModifiers modifiers = {});
  void turnWheel(QPoint at, int notches, Qt::KeyboardModifiers modifiers = {});
  void press(const char* keys);  // To the widget with the focus.
  void type(const char* text);
  void fill(QLineEdit& field, const char* text);
  void setFirstInput(const char* constant);
  void choose(const char* picker, const QString& item);
  void clickLink(const QString& text, const char* sheetName = "properties");
  void drop(const std::string& path);  // On the graph.
  void select(const std::string& name);
  void clickRow(const char* view, int row);
  QAction& action(const QString& menuItem);
  void trigger(const QString& menuItem);
  void showFindings();

  std::vector<std::string> selectedNames();
  std::vector<std::string> rowsOf(const char* view);
  std::string textOfSheet(const char* name);
  std::string textOfLabel(const char* name);
  std::string propertiesText() { return textOfSheet("properties"); }
  std::string findingsText() { return textOfSheet("findings"); }
  std::vector<std::string> shownValues(
      const char* viewer = "tensorViewer");  // The viewer's first three, or its message.
  std::string textOfBar(const char* name);
  std::string message() { return textOfBar("messageBar"); }

  test::ScratchFolder folder;
  test::ScratchFolder stateFolder;
  std::unique_ptr<MainWindow> window;

 private:
  QWidget& partNamed(const char* name);
};

}  // namespace opscope::gui
