#include "window/menus.h"

#include <QActionGroup>
#include <QCoreApplication>
#include <QDockWidget>
#include <QMenuBar>
#include <QMessageBox>

#include <QHBoxLayout>
#include <QToolButton>
#include "window/appearance.h"
#include "window/command_menu.h"
#include "window/comparer.h"
#include "window/controls/keyboard.h"
#include "window/controls/plain_text.h"
#include "window/graph/canvas.h"
#include "window/graph/graph_view.h"
#include "window/inspector/run_panel.h"
#include "window/main_window.h"
#include "window/model_editor.h"
#include "window/panels/icons.h"
#include "window/panels/notices.h"
#include "window/panels/start_page.h"
#include "window/panels/timeline_bar.h"
#include "window/panels/timeline_strip.h"

namespace opscope::gui {

class MenuMaker {
  Q_DECLARE_TR_FUNCTIONS(Menus)

 public:
  explicit MenuMaker(MainWindow& window)
      : window_(window), view_(window.graphView()), state_(view_.state()) {}

  void make() {
    QMenuBar& bar = *window_.menuBar();
    fillFile(*bar.addMenu(tr("&File")));
    fillEdit(*bar.addMenu(tr("&Edit")));
    fillView(*bar.addMenu(tr("&View")));
    fillGraph(*bar.addMenu(tr("&Graph")));
    fillRun(*bar.addMenu(tr("&Run")));
    fillDebug(*bar.addMenu(tr("&Debug")));
    fillHelp(*bar.addMenu(tr("&Help")));
    bar.setCornerWidget(makeToolButtons());
    const auto enable = [&state = state_, actions = needModel_] {
      for (QAction* action : actions) action->setEnabled(state.document() != nullptr);
    };
    QObject::connect(&state_, &GraphState::documentChanged, &bar, enable);
    enable();
  }

 private:
  template <class Act>
  QAction* add(QMenu& menu, const QString& text, const char* keys, Act act) {
    QAction* action = menu.addAction(text);
    action->setShortcuts(QKeySequence::listFromString(keys));
    QObject::connect(action, &QAction::triggered, &window_, act);
    return action;
  }

  void fillFile(QMenu& menu) {
    add(menu, tr("&Open…"), "Ctrl+O", &MainWindow::browse);
    add(menu, tr("Open &Folder…"), "Ctrl+Shift+O", &MainWindow::browseForFolder);
    QMenu* recent = menu.addMenu(tr("Open &Recent"));
    QObject::connect(&menu, &QMenu::aboutToShow, recent, [recent, &window = window_] {
      recent->clear();
      for (const QString& path : recentFiles()) {
        recent->addAction(withoutMnemonic(shown(path.toStdString())), &window,
                          [&window, path] { window.open(path); });
      }
      recent->setEnabled(!recent->isEmpty());
    });
    add(menu, tr("Open the &Sample"), "", [&window = window_] { window.open(samplePath()); });
    menu.addSeparator();
    needModel_ << add(menu, tr("Re&load"), "F5", &MainWindow::reload)
               << add(menu, tr("Open O&verlay…"), "", &MainWindow::browseForOverlay)
               << add(menu, tr("Open La&bels…"), "", &MainWindow::browseForLabels)
               << add(menu, tr("&Export…"), "Ctrl+Shift+E", &MainWindow::browseForExport)
               << add(menu, tr("Export Repor&t…"), "", &MainWindow::browseForReport)
               << add(menu, tr("Model &Properties"), "Ctrl+Return; Ctrl+Enter", [&window = window_] {
                    window.state().select({});
                    window.docks_->showProperties();
                  });
    menu.addSeparator();
    needModel_ << add(menu, tr("&Close"), "Ctrl+W", &MainWindow::closeModel);
    add(menu, tr("&Quit"), "Ctrl+Q", &MainWindow::close);
  }

  void fillEdit(QMenu& menu) {
    needModel_ << add(menu, tr("&Find"), "Ctrl+F", &MainWindow::find);
    needModel_ << add(menu, tr("Filter the &Timeline"), "Ctrl+T",
                      [&window = window_] { window.withTensors([&] { window.timeline_->startFilter(); }); });
    menu.addActions(view_.selectionActions());
    QMenu* edits = menu.addMenu(tr("Edit the &Model"));
    window_.editor_->addActions(*edits);
    needModel_ << edits->menuAction();
    QMenu* commands = menu.addMenu(tr("Copy the Command &Line"));
    addCommandItems(*commands, state_, *window_.runLink_, *window_.comparer_, *window_.overlays_);
    needModel_ << commands->menuAction();
    menu.addSeparator();
    add(menu, tr("Cancel or &Deselect"), "Esc", &MainWindow::escape);
  }

  void fillView(QMenu& menu) {
    menu.addActions(view_.zoomActions());
    addPreference(menu, tr("&Wheel Zooms"), "Ctrl+M", "wheelZooms", false, [&window = window_](bool on) {
      for (GraphView* view : {&window.graphView(), &window.otherView()}) view->canvas().setWheelZooms(on);
    });
    menu.addSeparator();
    menu.addActions(view_.goActions());
    needModel_ << add(menu, tr("Pre&vious Node"), "Ctrl+,",
                      [&strip = window_.timeline_->strip()] { strip.stepBy(-1); })
               << add(menu, tr("Ne&xt Node"), "Ctrl+.",
                      [&strip = window_.timeline_->strip()] { strip.stepBy(1); })
               << add(menu, tr("Next Pan&e"), "F6", &MainWindow::focusNextPane)
               << add(menu, tr("En&large the Graph or the Viewer"), "F11",
                      [&docks = *window_.docks_] { docks.toggleEnlarged(); });
    menu.addSeparator();
    for (QDockWidget* dock : window_.docks()) {
      menu.addAction(dock->toggleViewAction());
      needModel_ << dock->toggleViewAction();
    }
    menu.addSeparator();
    QMenu* themes = menu.addMenu(tr("T&heme"));
    auto* group = new QActionGroup(themes);
    for (const auto& [text, scheme] :
         {std::pair(tr("&System"), ColorScheme::System), std::pair(tr("&Light"), ColorScheme::Light),
          std::pair(tr("&Dark"), ColorScheme::Dark)}) {
      QAction* action =
          group->addAction(add(*themes, text, "", [chosen = scheme] { applyAppearance(chosen); }));
      action->setCheckable(true);
      action->setChecked(scheme == savedColorScheme());
    }
  }

  void fillGraph(QMenu& menu) {
    using diagram::Options;
    addOption(menu, tr("&Attributes"), "Ctrl+D", "showAttributes", &Options::showAttributes);
    addOption(menu, tr("&Weights"), "Ctrl+I", "showWeights", &Options::showWeights);
    addOption(menu, tr("&Names"), "Ctrl+U", "showNames", &Options::showNames);
    addOption(menu, tr("&Horizontal"), "Ctrl+K", "horizontal", &Options::horizontal);
    addOption(menu, tr("&Saver and Initializer Nodes"), "", "showPlumbing", &Options::showPlumbing);
    menu.addSeparator();
    needModel_ << add(menu, tr("&Open All Groups"), "Ctrl+]",
                      [&state = state_] { state.expand(diagram::expandAll); })
               << add(menu, tr("&Close All Groups"), "Ctrl+[", [&state = state_] { state.expand(0); })
               << add(menu, tr("&Reset Groups"), "Ctrl+\\", [&state = state_] { state.expand({}); });
  }

  void fillRun(QMenu& menu) {
    MainWindow& window = window_;
    const auto running = [&window](const std::function<void(RunLink&)>& act) {
      return [&window, act] { window.withTensors([&] { act(*window.runLink_); }); };
    };
    const auto altering = [&](InputSource::Kind kind) {
      return running([kind](RunLink& link) { link.alterSelection(kind); });
    };
    QAction* run = add(menu, tr("&Run the Selection"), "Ctrl+R", running(&RunLink::runSelection));
    needModel_ << run
               << add(menu, tr("Run &Every Node"), "Ctrl+Shift+R",
                      running([&window](RunLink&) { window.run_->runAll(); }));
    addPreference(menu, tr("Follow the Se&lection"), "", "followSelection", true,
                  [&window](bool on) { window.run_->setFollowsSelection(on); });
    menu.addSeparator();
    const QList<QAction*> whatIfs = {
        add(menu, tr("Fee&d This Tensor"), "", altering(InputSource::Kind::Random)),
        add(menu, tr("&Zero This Tensor"), "", altering(InputSource::Kind::Zeroed)),
        add(menu, tr("Cla&mp This Tensor"), "", altering(InputSource::Kind::Clamped)),
        add(menu, tr("Run the Selection on Its &Own Inputs"), "", running(&RunLink::feedRegion))};
    view_.canvas().insertActions(view_.selectionActions().front(), QList{run} + whatIfs);
    const auto enable = [&state = state_, whatIfs] {
      for (QAction* action : whatIfs) action->setEnabled(!state.selection().empty());
    };
    QObject::connect(&state_, &GraphState::selectionChanged, &menu, enable);
    enable();
    menu.addSeparator();
    menu.addActions(window.runPanel_->tensorActions());
    run->setIconText(tr("Run"));
    tools_ << run;
  }

  void fillDebug(QMenu& menu) {
    MainWindow& window = window_;
    const auto hunting = [&window](DType roundTo) { return [&window, roundTo] { window.findNan(roundTo); }; };
    const auto withBoth = [&window](void (Comparer::*act)()) {
      return [&window, act] {
        if (window.refusesWithoutGraph()) return;
        window.otherView().state().document()
            ? (window.comparer_->*act)()
            : window.messages_->showMessage(tr("Open the other model with Compare With… first."));
      };
    };
    const auto asTool = [this](QAction* action) { return tools_.emplace_back(action); };
    needModel_ << asTool(add(menu, tr("Find &NaN"), "Ctrl+Shift+N", hunting(DType::Float32)))
               << add(menu, tr("Find Overflow in &Float16"), "Ctrl+Shift+H", hunting(DType::Float16))
               << add(menu, tr("Find Overflow in &Bfloat16"), "", hunting(DType::BFloat16));
    menu.addSeparator();
    needModel_ << asTool(add(menu, tr("&Compare With…"), "Ctrl+Shift+D", &MainWindow::browseToCompare))
               << add(menu, tr("Comparison &Settings…"), "",
                      [&window] {
                        if (!window.refusesWithoutGraph()) window.comparer_->editSettings(&window);
                      })
               << add(menu, tr("Compare S&tructure"), "", withBoth(&Comparer::compareStructure))
               << add(menu, tr("&Rank the Layers"), "", withBoth(&Comparer::rank));
    tools_.back()->setIconText(tr("Compare"));
    menu.addSeparator();
    needModel_ << asTool(add(menu, tr("&Profile"), "", &MainWindow::profile))
               << add(menu, tr("E&xtract Selection…"), "Ctrl+Shift+X", &MainWindow::browseToExtract);
  }

  // In the menu bar, where they take no room from the graph.
  QWidget* makeToolButtons() {
    auto* buttons = new QWidget(window_.menuBar());
    auto* row = new QHBoxLayout(buttons);
    row->setContentsMargins(0, 0, 4, 0);
    for (QAction* action : std::as_const(tools_)) {
      if (!action->shortcut().isEmpty()) action->setToolTip(action->shortcut().toString());
      QToolButton* button = buttonFor(action);
      button->setFocusPolicy(Qt::NoFocus);
      button->setProperty("link", true);
      row->addWidget(button);
    }
    return buttons;
  }

  void fillHelp(QMenu& menu) {
    add(menu, tr("Explain the Selected &Op"), "F1", &MainWindow::explainSelectedOp);
    add(menu, tr("&Keys"), "Shift+F1", [&window = window_] { showKeys(window); });
    add(menu, tr("&About"), "", [&window = window_] {
      QMessageBox::about(&window, tr("About opscope"),
                         tr("opscope %1\nA debugger for neural-network graphs.")
                             .arg(QCoreApplication::applicationVersion()));
    });
  }

  // A switch that is remembered from one start to the next.
  void addPreference(QMenu& menu, const QString& text, const char* keys, const QString& name, bool fallback,
                     const std::function<void(bool)>& apply) {
    QAction* action = add(menu, text, keys, [name, apply](bool on) {
      settings().setValue(name, on);
      apply(on);
    });
    action->setCheckable(true);
    action->setChecked(settings().value(name, fallback).toBool());
    apply(action->isChecked());
  }

  void addOption(QMenu& menu, const QString& text, const char* keys, const QString& name,
                 bool diagram::Options::*member) {
    addPreference(menu, text, keys, name, diagram::Options().*member, [&state = state_, member](bool on) {
      diagram::Options options = state.options();
      options.*member = on;
      state.setOptions(options);
    });
    // Going back, or cancelling a layout, changes options too.
    QAction* action = menu.actions().constLast();
    QObject::connect(&state_, &GraphState::sceneChanged, action,
                     [action, &state = state_, member] { action->setChecked(state.options().*member); });
  }

  MainWindow& window_;
  GraphView& view_;
  GraphState& state_;
  QList<QAction*> needModel_;
  QList<QAction*> tools_;
};

void addMenus(MainWindow& window) { MenuMaker(window).make(); }

}  // namespace opscope::gui
