#include "window/main_window.h"
#include "window/controls/bundle_dialog.h"

#include <QApplication>
#include <QClipboard>
#include <QDir>
#include <QDockWidget>
#include <QDropEvent>
#include <QMimeData>
#include <QScreen>
#include <QSplitter>
#include <QStackedWidget>
#include <QVBoxLayout>
#include <filesystem>

#include "model/catalog.h"
#include "window/appearance.h"
#include "window/comparer.h"
#include "window/controls/keyboard.h"
#include "window/graph/canvas.h"
#include "window/graph/graph_view.h"
#include "window/inspector/inputs_panel.h"
#include "window/inspector/run_panel.h"
#include "window/menus.h"
#include "window/model_editor.h"
#include "window/opener.h"
#include "window/panels/navigator.h"
#include "window/panels/notices.h"
#include "window/panels/op_browser.h"
#include "window/panels/overlay_panel.h"
#include "window/panels/properties_panel.h"
#include "window/panels/reload_offer.h"
#include "window/panels/start_page.h"
#include "window/panels/timeline_bar.h"
#include "window/weights/weights_page.h"

namespace opscope::gui {
namespace {

// `second` takes half of the room while `other` has a model.
QSplitter* pairUp(QWidget* first, QWidget* second, const GraphState& other) {
  auto* splitter = new QSplitter;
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

std::vector<std::string> droppedPaths(const QDropEvent& event) {
  std::vector<std::string> paths;
  for (const QUrl& url : event.mimeData()->urls()) {
    if (url.isLocalFile()) paths.push_back(cleanPath(url.toLocalFile()));
  }
  return paths;
}

// As against a model, or a folder with one.
bool holdsInputs(const QString& path) {
  const auto isInput = [](const QString& file) {
    return isImageFile(file.toStdString()) || file.endsWith(".npy", Qt::CaseInsensitive) ||
           file.endsWith(".npz", Qt::CaseInsensitive) || QFileInfo(file).fileName().startsWith("input_");
  };
  if (!QFileInfo(path).isDir()) return isInput(path);
  const QStringList files = QDir(path).entryList(QDir::Files);
  return 2 * std::ranges::count_if(files, isInput) >= std::max<qsizetype>(files.size(), 1) &&
         QDir(path)
             .entryList({"saved_model.*", "*.onnx", "*.tflite", "*.ms", "*.pt2", "*.ort", "*.task"})
             .empty();
}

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
      findings_(new FindingList(this)),
      runLink_(new RunLink(state(), *run_, *findings_, this)),
      runPanel_(new RunPanel(*run_)),
      inputs_(new InputsPanel(state(), *run_)),
      timeline_(new TimelineBar(state(), *run_)),
      overlays_(new OverlayPanel(state(), *run_)),
      navigator_(new Navigator(state(), *findings_, overlays_)),
      nanFinder_(new NanFinder(state(), *run_, *runLink_, *findings_, this)),
      comparer_(new Comparer(state(), otherView_->state(), *run_, *findings_, this)),
      weights_(new WeightsPage(state(), otherView_->state(), *run_)),
      editor_(new ModelEditor(state(), *this)) {
  makeCenter();
  makeDocks();
  opener_ = new Opener(state(), *run_, *overlays_, *docks_, this);
  setStatusBar(activity_);
  setAcceptDrops(true);
  addMenus(*this);
  watchKeyboard(*this);
  connectWork();
  connect(&state(), &GraphState::documentChanged, this, &MainWindow::showDocument);
  connect(&otherView_->state(), &GraphState::documentChanged, this, &MainWindow::showPage);
  resize(QSize(1400, 900).boundedTo(screen()->availableSize()));
  restoreGeometry(settings().value("geometry").toByteArray());
  showDocument();
}

// The panels refer to the states, so they go first.
MainWindow::~MainWindow() {
  qDeleteAll(QList<QObject*>{opener_, editor_, comparer_, nanFinder_, runLink_, weights_});
  qDeleteAll(docks());
  delete run_;
}

GraphState& MainWindow::state() { return graphView_->state(); }
bool MainWindow::busy() const { return activity_->busy() || runPanel_->busy(); }

void MainWindow::makeCenter() {
  auto* startPage = new StartPage;
  connect(startPage, &StartPage::browseRequested, this, &MainWindow::browse);
  connect(startPage, &StartPage::openRequested, this, &MainWindow::open);
  pages_->addWidget(startPage);
  pages_->addWidget(pairUp(graphView_, otherView_, otherView_->state()));
  pages_->addWidget(weights_);
  for (GraphView* view : {graphView_, otherView_}) {
    connect(&view->canvas(), &Canvas::weightClicked, this,
            [this, view](const TensorRef& tensor) { follow(view->state(), StoredLink{tensor}); });
    view->canvas().moveWith((view == graphView_ ? otherView_ : graphView_)->canvas());
  }
  auto* center = new QWidget;
  auto* column = new QVBoxLayout(center);
  column->setContentsMargins({});
  column->setSpacing(0);
  for (QWidget* bar : std::initializer_list<QWidget*>{messages_, report_, makeSampleBar()})
    column->addWidget(bar);
  for (GraphView* view : {graphView_, otherView_})
    column->addWidget(new ReloadOffer(view->state(), [this] { reload(); }));
  column->addWidget(pages_, 1);
  setCentralWidget(center);
}

QWidget* MainWindow::makeSampleBar() {
  auto* bar = new MessageBar("sampleBar");
  bar->addButton(tr("Find a NaN"), "sampleNan", [this] {
    open(samplePath(Sample::WithNan));
    huntsOnceOpen_ = true;
  });
  bar->addButton(tr("Compare with a bad conversion"), "sampleCompare", [this, bar] {
    bar->hide();
    compareWith(samplePath(Sample::Converted));
  });
  connect(&state(), &GraphState::documentChanged, bar, [this, bar] {
    const bool isOpen = state().document() && state().document()->path == samplePath().toStdString();
    isOpen ? bar->showHeadline("Click a node to see its tensor. Or:") : bar->hide();
  });
  return bar;
}

void MainWindow::makeDocks() {
  auto* left = new QSplitter(Qt::Vertical);
  left->addWidget(navigator_);
  left->addWidget(inputs_);
  left->setStretchFactor(0, 1);
  left->setChildrenCollapsible(false);
  auto* properties = new PropertiesPanel(state(), otherView_->state());
  docks_ = new Docks(*this, left, properties, runPanel_, timeline_);
  connect(properties, &PropertiesPanel::followedIn, this, &MainWindow::follow);
  connect(navigator_, &Navigator::followed, this, [this](const SheetLink& link) { follow(state(), link); });
  connect(navigator_, &Navigator::finished, graphView_, qOverload<>(&QWidget::setFocus));
  connect(navigator_, &Navigator::failed, messages_, &MessageBar::showMessage);
  connect(inputs_, &InputsPanel::runWanted, this,
          [this] { withTensors([this] { runLink_->runSelection(); }); });
  connect(timeline_, &TimelineBar::foldRequested, docks_, &Docks::foldTensors);
  connect(timeline_, &TimelineBar::timesWanted, this, &MainWindow::profile);
  connect(overlays_, &OverlayPanel::chosen, this, [this] { navigator_->showTab(overlays_); });
  for (GraphState* graph : {&state(), &otherView_->state()}) {
    connect(graph, &GraphState::selectionChanged, this, [this, graph] {
      if (!graph->selection().empty()) docks_->offerProperties();
    });
  }
  setTabOrder(&graphView_->canvas(), runPanel_);
}

void MainWindow::connectWork() {
  const QList<Job*> jobs{&opener_->job(),           &editor_->job(),    &exportJob_,
                         &overlays_->job(),         &nanFinder_->job(), &state().job(),
                         &otherView_->state().job()};
  for (Job* job : jobs + comparer_->jobs() + weights_->jobs()) {
    activity_->watch(*job);
    connect(job, &Job::failed, messages_, &MessageBar::showMessage);
  }
  activity_->watch(run_->job());
  connect(activity_, &ActivityBar::cancelRequested, this, &MainWindow::cancelWork);
  connect(&opener_->job(), &Job::failed, this, [this] {
    if (!state().document()) comparer_->stop();
  });
  connect(opener_, &Opener::replacing, comparer_, &Comparer::stop);
  connect(editor_, &ModelEditor::saved, this,
          [this](const QString& path) { activity_->showMessage(tr("Saved as ") + path, 5000); });
  connect(opener_, &Opener::warned, messages_, &MessageBar::showMessage);
  connect(opener_, &Opener::opened, this, [this] {
    page_ == WindowPage::Weights ? weights_->setFocus() : graphView_->setFocus();
    if (std::exchange(huntsOnceOpen_, false))
      QMetaObject::invokeMethod(
          this, [this] { findNan(DType::Float32); }, Qt::QueuedConnection);
  });
  connect(runPanel_, &RunPanel::failed, messages_, &MessageBar::showMessage);
  for (Job* job : {&nanFinder_->job(), &overlays_->job()})
    connect(job, &Job::failedAt, runLink_, &RunLink::selectFailed);
  connect(run_, &RunState::invalidated, this, [this] {
    report_->hide();
    writeReport_ = {};
  });
  connect(findings_, &FindingList::reported, this, [this](const std::string& headline) {
    report_->showHeadline(headline);
    docks_->showNavigator();
  });
  connect(&otherView_->state(), &GraphState::documentChanged, report_, [this] {
    if (page_ != WindowPage::Weights) report_->hide();
  });
  const auto keepWriter = [this](const ReportWriter& write) { writeReport_ = write; };
  connect(nanFinder_, &NanFinder::reportable, this, keepWriter);
  connect(comparer_, &Comparer::reportable, this, keepWriter);
  connect(weights_, &WeightsPage::reported, report_, &MessageBar::showFindings);
  connect(nanFinder_, &NanFinder::showingTensors, docks_, &Docks::showTensors);
  connect(weights_, &WeightsPage::showingTensors, docks_, &Docks::showTensors);
  connect(comparer_, &Comparer::showingTensors, docks_, &Docks::showTensors);
}

void MainWindow::open(const QString& path) {
  const std::optional<std::string> model = chooseModelAt(this, cleanPath(path));
  if (!model || !editor_->mayDiscard()) return;
  messages_->hide();
  huntsOnceOpen_ = false;
  opener_->open(*model);
}

void MainWindow::openAsSetUp(const QString& path, const std::shared_ptr<const RunSetup>& setup) {
  opener_->openAsSetUp(cleanPath(path), setup);
}

void MainWindow::reload() {
  if (!editor_->mayDiscard()) return;
  messages_->hide();
  opener_->reload();
  comparer_->reload();
}

void MainWindow::compareWith(const QString& path) {
  if (const auto model = chooseModelAt(this, cleanPath(path))) comparer_->open(*model);
}

void MainWindow::closeModel() {
  opener_->job().cancel();
  opener_->remember();
  messages_->hide();
  const bool comparing = otherView_->state().document() != nullptr;
  comparer_->stop();
  if (!comparing && editor_->mayDiscard()) state().setDocument(nullptr);
}

void MainWindow::showDocument() {
  const DocumentPtr& document = state().document();
  showPage();
  setWindowTitle(document ? shown(document->fileName()).replace("[*]", "[*][*]") +
                                (editor_->hasEdits() ? " (edited)" : "") + " – opscope"
                          : "opscope");
  activity_->setSummary(document ? shown(summaryLine(*document)) : QString());
}

void MainWindow::showPage() {
  const DocumentPtr& document = state().document();
  page_ = !document                                              ? WindowPage::Start
          : lacksGraph(document, otherView_->state().document()) ? WindowPage::Weights
                                                                 : WindowPage::Graphs;
  docks_->showPage(page_);
  pages_->setCurrentIndex(static_cast<int>(page_));
  if (page_ == WindowPage::Start) pages_->currentWidget()->setFocus();
}

bool MainWindow::refusesWithoutGraph() {
  if (page_ == WindowPage::Weights)
    messages_->showMessage(tr("That needs a graph, and these are weights without one."));
  return page_ == WindowPage::Weights;
}

void MainWindow::attempt(const std::function<void()>& act) {
  try {
    act();
  } catch (const Error& error) {
    messages_->showMessage(shown(error.what()));
  } catch (const std::filesystem::filesystem_error& error) {
    messages_->showMessage(shown(error.what()));
  }
}

void MainWindow::find() {
  if (page_ == WindowPage::Weights) return weights_->startFind();
  docks_->showNavigator();
  navigator_->startFind();
}

void MainWindow::showOp(const OpLink& op) {
  if (opBrowser_ == nullptr) opBrowser_ = new OpBrowser(this);
  opBrowser_->showOp(op);
}

void MainWindow::explainSelectedOp() {
  const GraphState& graph = otherView_->canvas().hasFocus() ? otherView_->state() : state();
  const auto* ref = graph.selection().empty() ? nullptr : std::get_if<NodeRef>(graph.selection().data());
  if (ref == nullptr) return showOp({graph.document() ? graph.document()->model->formatId : ""});
  const Model& model = *graph.document()->model;
  const Node& node = nodeAt(model, *ref);
  showOp(node.schema != nullptr ? OpLink{model.formatId, node.schema->domain, node.schema->name}
                                : OpLink{model.formatId, node.domain, node.op});
}

void MainWindow::withTensors(const std::function<void()>& run) {
  if (refusesWithoutGraph()) return;
  docks_->showTensors();
  attempt(run);
}

void MainWindow::findNan(DType roundTo) {
  state().document()->tensors ? weights_->findNan(roundTo) : nanFinder_->start(roundTo);
}

void MainWindow::profile() {
  if (!refusesWithoutGraph()) overlays_->choose(timeOverlayName);
}

void MainWindow::follow(GraphState& from, const SheetLink& link) {
  if (const auto* target = std::get_if<Target>(&link)) return from.reveal(*target);
  if (const auto* other = std::get_if<OtherLink>(&link)) return otherView_->state().reveal(other->target);
  if (const auto* entry = std::get_if<Entry>(&link)) return from.showEntry(*entry);
  if (const auto* op = std::get_if<OpLink>(&link)) return showOp(*op);
  if (const auto* copy = std::get_if<CopyLink>(&link)) {
    QGuiApplication::clipboard()->setText(QString::fromStdString(copy->text));
    return activity_->showMessage(tr("Copied: ") + shown(copy->text, 200), 5000);
  }
  if (const auto* feed = std::get_if<FeedLink>(&link)) {
    docks_->showNavigator();
    return &from == &state() ? runLink_->feedOutputs(feed->node) : void();
  }
  docks_->showTensors();
  if (const auto* stored = std::get_if<StoredLink>(&link))
    runLink_->showStored(*from.document(), stored->tensor);
  if (const auto* held = std::get_if<AttributeLink>(&link))
    runLink_->showWeight(held->name, held->weight, {});
}

void MainWindow::focusNextPane() {
  QList<QWidget*> panes{graphView_, otherView_, runPanel_,           timeline_,
                        inputs_,    navigator_, docks()[1]->widget()};
  panes.removeIf([](const QWidget* pane) { return !pane->isVisible(); });
  const auto holdsFocus = [](const QWidget* pane) { return pane->isAncestorOf(QApplication::focusWidget()); };
  const qsizetype from = std::ranges::find_if(panes, holdsFocus) - panes.begin();
  if (panes.empty()) return;
  QWidget* pane = panes[from + 1 < panes.size() ? from + 1 : 0];
  const auto takesFocus = [](const QWidget* part) {
    return part->isVisible() && (part->focusPolicy() & Qt::TabFocus) != 0;
  };
  const QList<QWidget*> parts = pane->findChildren<QWidget*>();
  const auto first = std::ranges::find_if(parts, takesFocus);
  (pane->focusProxy() != nullptr || takesFocus(pane) || first == parts.end() ? pane : *first)
      ->setFocus(Qt::TabFocusReason);
}

void MainWindow::cancelWork() {
  activity_->cancelAll();
  for (GraphView* view : {graphView_, otherView_}) view->state().cancel();
}

void MainWindow::escape() {
  if (busy()) return cancelWork();
  if (docks_->shrink()) return;
  for (MessageBar* bar : findChildren<MessageBar*>()) {
    if (bar->isVisible()) return bar->hide();
  }
  if (page_ == WindowPage::Weights ? weights_->stopFind() : navigator_->stopFind()) return;
  if (!state().selection().empty()) return state().select({});
  if (!docks_->dismissProperties()) docks_->foldTensors();
}

void MainWindow::closeEvent(QCloseEvent* event) {
  if (!editor_->mayDiscard()) return event->ignore();
  opener_->remember();
  settings().setValue("geometry", saveGeometry());
  docks_->save();
  cancelWork();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!droppedPaths(*event).empty()) event->acceptProposedAction();
}

// On the inputs, anything is an input.
void MainWindow::dropEvent(QDropEvent* event) {
  const std::vector<std::string> paths = droppedPaths(*event);
  if (paths.empty()) return;
  const QString path = QString::fromStdString(paths[0]);
  if (page_ != WindowPage::Graphs) return open(path);
  messages_->hide();
  const bool isOnInputs =
      inputs_->isVisible() && inputs_->rect().contains(inputs_->mapFrom(this, event->position().toPoint()));
  if (isOnInputs || holdsInputs(path)) return withTensors([&] { runLink_->feedFiles(paths); });
  const bool isOverlay = QStringList{"json", "csv"}.contains(QFileInfo(path).suffix(), Qt::CaseInsensitive);
  isOverlay && !path.endsWith(".index.json") ? overlays_->choose(paths[0]) : open(path);
}

}  // namespace opscope::gui
