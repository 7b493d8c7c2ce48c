#include "window/main_window.h"

#include <QDockWidget>
#include <QDropEvent>
#include <QFileDialog>
#include <QMimeData>
#include <QSplitter>
#include <QStackedWidget>
#include <QVBoxLayout>

#include "analysis/extract/extract.h"
#include "analysis/weights/tensor_diagram.h"
#include "formats/formats.h"
#include "window/appearance.h"
#include "window/comparer.h"
#include "window/controls/save_dialog.h"
#include "window/graph/canvas.h"
#include "window/graph/graph_view.h"
#include "window/inspector/run_panel.h"
#include "window/menus.h"
#include "window/models/export_view.h"
#include "window/nan_finder.h"
#include "window/panels/navigator.h"
#include "window/panels/notices.h"
#include "window/panels/op_browser.h"
#include "window/panels/overlay_panel.h"
#include "window/panels/properties_panel.h"
#include "window/panels/reload_offer.h"
#include "window/panels/start_page.h"
#include "window/run_link.h"
#include "window/weights/weights_page.h"

namespace opscope::gui {
namespace {

QString modelFilter() {
  QStringList patterns;
  for (const Format& format : allFormats()) {
    for (const std::string_view extension : format.extensions) patterns << u'*' + shown(extension);
  }
  return QObject::tr("Models (%1 *.tfevents.* *.index.json *.zip);;All files (*)").arg(patterns.join(u' '));
}

QString lastFolder() { return QFileInfo(recentFiles().value(0)).path(); }

QString askForModel(QWidget* parent, const QString& title) {
  return QFileDialog::getOpenFileName(parent, title, lastFolder(), modelFilter(), nullptr,
                                      QFileDialog::HideNameFilterDetails);
}

// `second` takes half of the room while `other` has a model.
QSplitter* pairUp(Qt::Orientation orientation, QWidget* first, QWidget* second, const GraphState& other) {
  auto* splitter = new QSplitter(orientation);
  splitter->addWidget(first);
  splitter->addWidget(second);
  splitter->setChildrenCollapsible(false);
  second->hide();
  QObject::connect(&other, &GraphState::documentChanged, second, [splitter, second, &other] {
    second->setVisible(other.document() != nullptr);
    splitter->setSizes({10'000, 10'000});
  });
  return splitter;
}

QString droppedPath(const QDropEvent& event) { return event.mimeData()->urls().value(0).toLocalFile(); }

}  // namespace

std::string cleanPath(const QString& path) {
  return QDir::cleanPath(QFileInfo(path).absoluteFilePath()).toStdString();
}

MainWindow::MainWindow()
    : pages_(new QStackedWidget),
      graphView_(new GraphView),
      otherView_(new GraphView),
      messages_(new MessageBar("messageBar")),
      report_(new MessageBar("reportBar")),
      activity_(new ActivityBar),
      run_(new RunState(this)),
      runPanel_(new RunPanel(*run_)),
      overlays_(new OverlayPanel(state(), *run_)),
      navigator_(new Navigator(state(), overlays_)),
      runLink_(new RunLink(state(), *run_, this)),
      nanFinder_(new NanFinder(state(), *run_, this)),
      comparer_(new Comparer(state(), otherView_->state(), *run_, this)),
      weights_(new WeightsPage(state(), otherView_->state(), *run_)) {
  makeCenter();
  makeDocks();
  setStatusBar(activity_);
  setAcceptDrops(true);
  addMenus(*this);
  connectWork();
  connect(&state(), &GraphState::documentChanged, this, &MainWindow::showDocument);
  connect(&otherView_->state(), &GraphState::documentChanged, this, &MainWindow::showPage);
  resize(1400, 900);
  restoreGeometry(settings().value("geometry").toByteArray());
  dockState_ = settings().value("docks").toByteArray();
  for (QDockWidget* dock : docks()) dock->hide();
  showDocument();
}

// The panels refer to the states, so they go first.
MainWindow::~MainWindow() {
  qDeleteAll(QList<QObject*>{comparer_, nanFinder_, runLink_, weights_});
  qDeleteAll(docks());
  delete run_;
}

GraphState& MainWindow::state() { return graphView_->state(); }

bool MainWindow::busy() const { return activity_->busy() || runPanel_->busy(); }

QDockWidget* MainWindow::addDock(const QString& title, Qt::DockWidgetArea area, QWidget* content) {
  auto* dock = new QDockWidget(title);
  dock->setObjectName(QString("dock%1").arg(static_cast<int>(area)));
  dock->setFeatures(QDockWidget::DockWidgetClosable | QDockWidget::DockWidgetMovable);
  dock->setWidget(content);
  addDockWidget(area, dock);
  return dock;
}

void MainWindow::makeCenter() {
  auto* startPage = new StartPage;
  connect(startPage, &StartPage::browseRequested, this, &MainWindow::browse);
  connect(startPage, &StartPage::openRequested, this, &MainWindow::open);
  pages_->addWidget(startPage);
  pages_->addWidget(pairUp(Qt::Horizontal, graphView_, otherView_, otherView_->state()));
  pages_->addWidget(weights_);
  for (GraphView* view : {graphView_, otherView_}) {
    connect(&view->canvas(), &Canvas::weightClicked, this,
            [this, view](const TensorRef& tensor) { follow(view->state(), StoredLink{tensor}); });
  }
  auto* center = new QWidget;
  auto* column = new QVBoxLayout(center);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(messages_);
  column->addWidget(report_);
  for (GraphView* view : {graphView_, otherView_})
    column->addWidget(new ReloadOffer(view->state(), [this] { reload(); }));
  column->addWidget(pages_, 1);
  setCentralWidget(center);
}

void MainWindow::connectWork() {
  const QList<Job*> jobs{&openJob_,          &exportJob_,    &overlays_->job(),
                         &nanFinder_->job(), &state().job(), &otherView_->state().job()};
  for (Job* job : jobs + comparer_->jobs() + weights_->jobs()) {
    activity_->watch(*job);
    connect(job, &Job::failed, messages_, &MessageBar::showMessage);
  }
  connect(activity_, &ActivityBar::cancelRequested, this, &MainWindow::cancelWork);
  connect(&openJob_, &Job::failed, this, [this] {
    if (!state().document()) comparer_->stop();
  });
  connect(runPanel_, &RunPanel::failed, messages_, &MessageBar::showMessage);
  for (Job* job : {&nanFinder_->job(), &overlays_->job()})
    connect(job, &Job::failedAt, runLink_, &RunLink::selectFailed);
  connect(run_, &RunState::invalidated, report_, &QWidget::hide);
  connect(nanFinder_, &NanFinder::reported, report_, &MessageBar::showFindings);
  connect(comparer_, &Comparer::reported, report_, &MessageBar::showFindings);
  connect(nanFinder_, &NanFinder::showingTensors, this, &MainWindow::showRunDock);
  connect(weights_, &WeightsPage::reported, report_, &MessageBar::showFindings);
  connect(weights_, &WeightsPage::showingTensors, this, &MainWindow::showRunDock);
  connect(comparer_, &Comparer::showingTensors, this, &MainWindow::showRunDock);
}

QWidget* MainWindow::makeProperties() {
  const auto panelOf = [this](GraphState& graph) {
    auto* panel = new PropertiesPanel(graph);
    connect(panel, &PropertiesPanel::followed, this,
            [this, &graph](const SheetLink& link) { follow(graph, link); });
    return panel;
  };
  return pairUp(Qt::Vertical, panelOf(state()), panelOf(otherView_->state()), otherView_->state());
}

void MainWindow::makeDocks() {
  navigatorDock_ = addDock(tr("Navigate"), Qt::LeftDockWidgetArea, navigator_);
  propertiesDock_ = addDock(tr("Properties"), Qt::RightDockWidgetArea, makeProperties());
  runDock_ = addDock(tr("Run and inspect"), Qt::BottomDockWidgetArea, runPanel_);
  connect(navigator_, &Navigator::finished, graphView_, qOverload<>(&QWidget::setFocus));
  connect(navigator_, &Navigator::failed, messages_, &MessageBar::showMessage);
  connect(run_, &RunState::marksAdded, this, [this] {
    if (runDock_->isVisible()) showRunDock();
  });
  connect(&state(), &GraphState::overlayChanged, this, [this] {
    if (state().overlay()) navigator_->showTab(overlays_);
  });

  connect(&state(), &GraphState::selectionChanged, this, [this] {
    if (!state().selection().empty() && std::exchange(propertiesDismissed_, false)) propertiesDock_->show();
  });
}

void MainWindow::open(const QString& path) { load(cleanPath(path), nullptr); }

void MainWindow::openAsSetUp(const QString& path, const std::shared_ptr<const RunSetup>& setup) {
  const ModelPtr& model = setup->model;
  const Entry entry{
      setup->options.root,
      setup->signature == nullptr ? noId : static_cast<int32_t>(setup->signature - model->signatures.data())};
  openJob_.start(
      [path = cleanPath(path), setup, entry](const Task& task) {
        return makeDocument(path, setup->model, entry, setup->options.dims, task);
      },
      [this, setup](const DocumentPtr& document) {
        rememberFile(QString::fromStdString(document->path));
        state().setDocument(document);
        graphView_->setFocus();
        run_->adopt(*setup);
        if (setup->tensors.size() == 1) {
          state().reveal(setup->tensors[0]);
        } else {
          state().select({setup->tensors.begin(), setup->tensors.end()});
        }
        if (setup->inputs.empty() && setup->tensors.empty()) return;
        showRunDock();
        run_->setSelection(setup->tensors);
        run_->runSelection();
      });
}

void MainWindow::reload() {
  if (const DocumentPtr document = state().document()) load(document->path, document);
  comparer_->reload();
}

void MainWindow::load(const std::string& path, const DocumentPtr& earlier) {
  messages_->hide();
  openJob_.start([path, earlier](const Task& task) { return openDocument(path, earlier, task); },
                 [this, isReload = earlier != nullptr](const DocumentPtr& document) {
                   if (state().document() && !isReload) comparer_->stop();
                   rememberFile(QString::fromStdString(document->path));
                   state().setDocument(document);
                   page_ == Page::Weights ? weights_->setFocus() : graphView_->setFocus();
                 });
}

void MainWindow::browse() {
  if (const QString path = askForModel(this, tr("Open a Model")); !path.isEmpty()) open(path);
}

void MainWindow::compareWith(const QString& path) { comparer_->open(cleanPath(path)); }

void MainWindow::browseToCompare() {
  if (const QString path = askForModel(this, tr("Compare With")); !path.isEmpty()) compareWith(path);
}

void MainWindow::browseForFolder() {
  const QString path = QFileDialog::getExistingDirectory(
      this, tr("Open a SavedModel, Checkpoint or Log Folder"), lastFolder());
  if (!path.isEmpty()) open(path);
}

void MainWindow::closeModel() {
  openJob_.cancel();
  messages_->hide();
  const bool comparing = otherView_->state().document() != nullptr;
  comparer_->stop();
  if (!comparing) state().setDocument(nullptr);
}

void MainWindow::showDocument() {
  const DocumentPtr& document = state().document();
  showPage();
  setWindowTitle(document ? shown(document->fileName()).replace("[*]", "[*][*]") + " – opscope" : "opscope");
  activity_->setSummary(document ? shown(summaryLine(*document)) : QString());
}

void MainWindow::showPage() {
  const DocumentPtr& document = state().document();
  const Page page = !document                                              ? Page::Start
                    : lacksGraph(document, otherView_->state().document()) ? Page::Weights
                                                                           : Page::Graphs;
  const Page earlier = std::exchange(page_, page);
  if (page == earlier) return;
  if (earlier == Page::Graphs) dockState_ = saveState();
  pages_->setCurrentIndex(static_cast<int>(page));
  if (page == Page::Start) pages_->currentWidget()->setFocus();
  if (page == Page::Graphs && restoreState(dockState_)) return;
  for (QDockWidget* dock : docks())
    dock->setVisible(page == Page::Graphs || (page == Page::Weights && dock != navigatorDock_));
  resizeDocks({runDock_}, {150}, Qt::Vertical);
  runDockGrown_ = false;
}

bool MainWindow::refusesWithoutGraph() {
  if (page_ == Page::Weights)
    messages_->showMessage(tr("That needs a graph, and these are weights without one."));
  return page_ == Page::Weights;
}

void MainWindow::browseForOverlay() {
  if (!refusesWithoutGraph()) overlays_->browse();
}

void MainWindow::browseForExport() {
  if (!state().scene()) return;
  const QFileInfo model(QString::fromStdString(state().document()->path));
  const QString path =
      askToSave(this, {tr("Export the Graph"), model.path(), model.completeBaseName(),
                       tr("SVG (*.svg);;PNG (*.png);;PDF (*.pdf);;Graphviz (*.dot);;JSON (*.json)")});
  if (!path.isEmpty()) exportTo(path);
}

void MainWindow::exportTo(const QString& path) {
  if (!state().scene()) return;
  exportJob_.start(
      [scene = state().scene(), shading = state().shading(), &theme = currentTheme(),
       file = path.toStdString()](const Task& task) {
        task.report("Exporting");
        const ModelPtr& model = scene->diagram.tree->model;
        hasGraph(*model) ? exportView({scene->diagram, theme, shading.get()}, file, task)
                         : exportView({buildTensorDiagram(model, {}, task), theme}, file, task);
        return file;
      },
      [this](const std::string& file) { activity_->showMessage(tr("Exported to ") + shown(file), 5000); });
}

void MainWindow::browseToExtract() {
  if (refusesWithoutGraph()) return;
  if (state().selection().empty()) return messages_->showMessage(tr("Select the nodes to extract first."));
  QString extension;
  try {
    extension = QString::fromStdString(partExtension(*state().document()->model));
  } catch (const Error& error) {
    return messages_->showMessage(shown(error.what()));
  }
  const std::optional<ExtractChoice> choice = askHowToExtract(this);
  if (!choice) return;
  const QFileInfo model(QString::fromStdString(state().document()->path));
  const QString path =
      askToSave(this, {tr("Extract the Selection"), model.path(), model.completeBaseName() + "-part",
                       tr("Model (*%1)").arg(extension)});
  if (!path.isEmpty()) extractTo(path, *choice);
}

void MainWindow::extractTo(const QString& path, ExtractChoice choice) {
  exportJob_.start(
      [document = state().document(), selection = state().selection(), bench = run_->workbench(), choice,
       file = path.toStdString()](const Task& task) {
        return extractSelection(*document, selection, *bench, file, choice, task);
      },
      [this](const std::vector<std::string>& lines) { report_->showLines(lines); });
}

void MainWindow::find() {
  if (page_ == Page::Weights) return weights_->startFind();
  navigatorDock_->show();
  navigator_->startFind();
}

void MainWindow::showModelProperties() {
  state().select({});
  propertiesDock_->show();
}

void MainWindow::showOp(const OpLink& op) {
  if (opBrowser_ == nullptr) opBrowser_ = new OpBrowser(this);
  opBrowser_->showOp(op);
}

// The dock leaves the room to the graph until it first has a tensor to show.
void MainWindow::showRunDock() {
  runDock_->show();
  const int roomy = height() * 38 / 100;
  if (!std::exchange(runDockGrown_, true) && runDock_->height() < roomy * 2 / 3)
    resizeDocks({runDock_}, {roomy}, Qt::Vertical);
}

void MainWindow::runSelection() {
  if (refusesWithoutGraph()) return;
  showRunDock();
  runLink_->runSelection();
}

void MainWindow::runAll() {
  if (refusesWithoutGraph()) return;
  showRunDock();
  run_->runAll();
}

void MainWindow::findNan(DType roundTo) {
  state().document()->tensors ? weights_->findNan(roundTo) : nanFinder_->start(roundTo);
}

void MainWindow::follow(GraphState& from, const SheetLink& link) {
  if (const auto* target = std::get_if<Target>(&link)) return from.reveal(*target);
  if (const auto* entry = std::get_if<Entry>(&link)) return from.showEntry(*entry);
  if (const auto* op = std::get_if<OpLink>(&link)) return showOp(*op);
  showRunDock();
  if (const auto* stored = std::get_if<StoredLink>(&link))
    runLink_->showStored(*from.document(), stored->tensor);
  if (const auto* held = std::get_if<AttributeLink>(&link))
    runLink_->showWeight(held->name, held->weight, {});
  if (const auto* feed = std::get_if<FeedLink>(&link); feed != nullptr && &from == &state())
    runLink_->offerFeed(feed->node);
}

void MainWindow::cancelWork() {
  activity_->cancelAll();
  run_->cancel();
  for (GraphView* view : {graphView_, otherView_}) view->state().cancel();
}

void MainWindow::escape() {
  if (busy()) return cancelWork();
  for (MessageBar* bar : findChildren<MessageBar*>()) {
    if (bar->isVisible()) return bar->hide();
  }
  if (page_ == Page::Weights ? weights_->stopFind() : navigator_->stopFind()) return;
  if (!state().selection().empty()) return state().select({});
  if (!propertiesDock_->isVisible()) return;
  propertiesDismissed_ = true;  // The next selection brings it back.
  propertiesDock_->hide();
}

void MainWindow::closeEvent(QCloseEvent* /*event*/) {
  if (propertiesDismissed_) propertiesDock_->setVisible(state().document() != nullptr);
  settings().setValue("geometry", saveGeometry());
  settings().setValue("docks", page_ == Page::Graphs ? saveState() : dockState_);
  cancelWork();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!droppedPath(*event).isEmpty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  const QString path = droppedPath(*event);
  const bool isOverlay = QStringList{"json", "csv"}.contains(QFileInfo(path).suffix(), Qt::CaseInsensitive);
  if (isOverlay && page_ == Page::Graphs && !path.endsWith(".index.json")) return overlays_->openFile(path);
  open(path);
}

}  // namespace opscope::gui
