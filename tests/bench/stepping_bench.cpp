// stepping_bench MODEL [NAME=FILE]...: how long the window takes to show the next node's tensor once the
// model has run.

#include <fmt/core.h>

#include <QAction>
#include <QApplication>
#include <QElapsedTimer>
#include <QTemporaryDir>

#include "formats/formats.h"
#include "runner/inputs.h"
#include "window/appearance.h"
#include "window/graph/graph_view.h"
#include "window/main_window.h"

namespace opscope::gui {
namespace {

// Until the picture is painted, and the marks after it are done too.
double millisecondsOf(MainWindow& window, const QString& menuItem) {
  const QList<QAction*> actions = window.findChildren<QAction*>();
  QAction* action = *std::ranges::find_if(
      actions, [&](const QAction* one) { return one->text().remove(u'&') == menuItem; });
  QElapsedTimer timer;
  timer.start();
  action->trigger();
  while (window.busy()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  window.repaint();
  return static_cast<double>(timer.nsecsElapsed()) / 1e6;
}

void measure(const QStringList& arguments) {
  constexpr double target = 100;
  RunSetup setup{.model = openModel(arguments.at(1).toStdString())};
  for (const QString& input : arguments.mid(2)) {
    const std::string name = input.section(u'=', 0, 0).toStdString();
    setup.inputs.push_back({name,
                            resolveName(*setup.model, 0, nullptr, name, true).at(0).ref,
                            {.path = input.section(u'=', 1).toStdString()}});
  }
  MainWindow window;
  window.resize(1280, 720);
  window.show();
  window.openAsSetUp(arguments.at(1), std::make_shared<const RunSetup>(setup));
  while (window.busy()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  std::vector<double> times(window.graphView().state().document()->order.size());
  for (double& time : times) time = millisecondsOf(window, "Next Node");
  std::ranges::sort(times);
  fmt::print("{} steps: median {:.0f} ms, 95% within {:.0f} ms, slowest {:.0f} ms (target {:.0f})\n",
             times.size(), times[times.size() / 2], times[times.size() * 95 / 100], times.back(), target);
}

}  // namespace
}  // namespace opscope::gui

int main(int argc, char** argv) try {
  const QTemporaryDir home;
  for (const char* name : {"XDG_CONFIG_HOME", "XDG_STATE_HOME"}) qputenv(name, home.path().toLocal8Bit());
  qInstallMessageHandler(
      [](QtMsgType, const QMessageLogContext&, const QString&) {});  // Offscreen, Qt warns at each step.
  const QApplication application(argc, argv);
  opscope::gui::applyAppearance(opscope::gui::ColorScheme::Light);
  opscope::gui::measure(QApplication::arguments());
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
