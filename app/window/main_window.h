#pragma once

#include <QMainWindow>

#include "window/docks.h"
#include "window/extraction.h"
#include "window/nan_finder.h"

class QStackedWidget;

namespace opscope::gui {

class ActivityBar;
class Comparer;
class GraphView;
class InputsPanel;
class MessageBar;
class ModelEditor;
class Navigator;
class OpBrowser;
class Opener;
class OverlayPanel;
class RunPanel;
class TimelineBar;
class WeightsPage;

std::string cleanPath(const QString& path);  // Absolute, as a Document has it.

// Puts the parts together. menus.h gives it its menus and keys.
class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  MainWindow();
  ~MainWindow() override;

  GraphView& graphView() { return *graphView_; }
  GraphView& otherView() { return *otherView_; }  // Of the model that is compared with.
  QList<QDockWidget*> docks() const { return docks_->all(); }
  bool busy() const;

  // The model that is open stays until the new one has been read.
  void open(const QString& path);
  // It runs at once if the setup has inputs or tensors.
  void openAsSetUp(const QString& path, const std::shared_ptr<const RunSetup>& setup);
  void compareWith(const QString& path);
  void exportTo(const QString& path);
  void exportReportTo(const QString& path);
  void extractTo(const QString& path, ExtractChoice choice);

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  friend class MenuMaker;

  GraphState& state();
  void makeCenter();
  QWidget* makeSampleBar();
  void makeDocks();
  void connectWork();
  void showDocument();
  void showPage();
  bool refusesWithoutGraph();
  void follow(GraphState& from, const SheetLink& link);
  void attempt(const std::function<void()>& act);  // Shows an Error as a message.

  void reload();
  void closeModel();  // While comparing, the other one.
  void find();
  void showOp(const OpLink& op);
  void explainSelectedOp();
  void withTensors(const std::function<void()>& run);
  void findNan(DType roundTo);
  void profile();
  void focusNextPane();
  void cancelWork();
  // Backs out of one thing: work in progress, an enlargement, a message, a search, the selection, the
  // properties, then the tensors.
  void escape();

  // In file_dialogs.cpp.
  void browse();
  void browseForFolder();
  void browseToCompare();
  void browseForOverlay();
  void browseForLabels();
  void browseForExport();
  void browseForReport();
  void browseToExtract();

  QStackedWidget* pages_;
  GraphView* graphView_;
  GraphView* otherView_;
  MessageBar* messages_;
  MessageBar* report_;
  ActivityBar* activity_;
  RunState* run_;
  FindingList* findings_;
  RunLink* runLink_;
  RunPanel* runPanel_;
  InputsPanel* inputs_;
  TimelineBar* timeline_;
  OverlayPanel* overlays_;
  Navigator* navigator_;
  NanFinder* nanFinder_;
  Comparer* comparer_;
  WeightsPage* weights_;
  ModelEditor* editor_;
  Docks* docks_ = nullptr;
  Opener* opener_ = nullptr;
  OpBrowser* opBrowser_ = nullptr;
  WindowPage page_ = WindowPage::Start;
  ReportWriter writeReport_;  // Of the latest verdict, while its inputs hold.
  bool huntsOnceOpen_ = false;
  Job exportJob_{this};
};

}  // namespace opscope::gui
