#pragma once

#include <QMainWindow>

#include "window/extraction.h"
#include "window/models/job.h"
#include "window/models/property_table.h"

class QStackedWidget;

namespace opscope {
struct RunSetup;
}

namespace opscope::gui {

class ActivityBar;
class Comparer;
class GraphState;
class GraphView;
class MessageBar;
class NanFinder;
class Navigator;
class OpBrowser;
class OverlayPanel;
class RunLink;
class RunPanel;
class RunState;
class WeightsPage;

std::string cleanPath(const QString& path);  // Absolute, as a Document has it.

// Puts the parts together, and opens and closes models. menus.h gives it its menus and keys.
class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  MainWindow();
  ~MainWindow() override;

  GraphView& graphView() { return *graphView_; }
  GraphView& otherView() { return *otherView_; }  // Of the model that is compared with.
  QList<QDockWidget*> docks() const { return {navigatorDock_, propertiesDock_, runDock_}; }
  bool busy() const;

  // The model that is open stays until the new one has been read.
  void open(const QString& path);
  // It runs at once if the setup has inputs or tensors.
  void openAsSetUp(const QString& path, const std::shared_ptr<const RunSetup>& setup);
  void browse();
  void browseForFolder();
  void reload();
  void closeModel();  // While comparing, the other one.
  void compareWith(const QString& path);
  void browseToCompare();
  void browseForOverlay();
  void browseForExport();
  void exportTo(const QString& path);
  void browseToExtract();
  void extractTo(const QString& path, ExtractChoice choice);

  void find();
  void showModelProperties();
  void showOp(const OpLink& op);
  void runSelection();
  void runAll();
  void findNan(DType roundTo);
  // Backs out of one thing: work in progress, a message, a search, the selection, then the properties panel.
  void escape();

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  enum class Page : uint8_t { Start, Graphs, Weights };

  GraphState& state();
  QDockWidget* addDock(const QString& title, Qt::DockWidgetArea area, QWidget* content);
  void makeCenter();
  void makeDocks();
  QWidget* makeProperties();
  void connectWork();
  void load(const std::string& path, const DocumentPtr& earlier);
  void showDocument();
  void showPage();
  bool refusesWithoutGraph();
  void follow(GraphState& from, const SheetLink& link);
  void showRunDock();
  void cancelWork();

  QStackedWidget* pages_;
  GraphView* graphView_;
  GraphView* otherView_;
  MessageBar* messages_;
  MessageBar* report_;
  ActivityBar* activity_;
  RunState* run_;
  RunPanel* runPanel_;
  OverlayPanel* overlays_;
  Navigator* navigator_;
  RunLink* runLink_;
  NanFinder* nanFinder_;
  Comparer* comparer_;
  WeightsPage* weights_;
  OpBrowser* opBrowser_ = nullptr;
  QDockWidget* navigatorDock_ = nullptr;
  QDockWidget* propertiesDock_ = nullptr;
  QDockWidget* runDock_ = nullptr;
  QByteArray dockState_;  // How the docks stand with a graph open.
  Page page_ = Page::Start;
  bool propertiesDismissed_ = false;
  bool runDockGrown_ = false;
  Job openJob_{this};
  Job exportJob_{this};
};

}  // namespace opscope::gui
