#include "window/application.h"

#include <QApplication>
#include <array>
#include <clocale>
#include <cstdio>

#include "base/error.h"
#include "base/files.h"
#include "paint/bundled_fonts.h"
#include "window/appearance.h"
#include "window/main_window.h"
#include "window/panels/start_page.h"

namespace opscope::gui {
namespace {

constexpr const char* noDisplay =
    "cannot open a display for the window; commands such as 'opscope info' and 'opscope export' need none";

// Qt aborts when it cannot reach the display, and gives no other way to learn of that.
void exitIfFatal(QtMsgType type, const QMessageLogContext& /*context*/, const QString& message) {
  if (type == QtWarningMsg) std::fprintf(stderr, "opscope: %s\n", qPrintable(message));
  if (type != QtFatalMsg) return;
  std::fprintf(stderr, "opscope: %s\n", noDisplay);
  std::_Exit(2);
}

}  // namespace

int runWindow(const WindowRequest& request) {
  if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
      qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
    throw Error(ErrorKind::System, noDisplay);
  }
  std::string name = "opscope";
  std::array<char*, 2> arguments{name.data(), nullptr};
  int count = 1;
  qInstallMessageHandler(exitIfFatal);
  const QApplication application(count, arguments.data());
  qInstallMessageHandler(nullptr);
  std::setlocale(LC_NUMERIC, "C");  // Qt takes the user's locale, and files spell numbers in one way only.
  QApplication::setApplicationVersion(OPSCOPE_VERSION);
  QApplication::setDesktopFileName("opscope");
  QApplication::setWindowIcon(
      QIcon(QString::fromStdString(installedPath("share/opscope/resources/opscope.png"))));
  paint::addBundledFonts();
  applyAppearance(savedColorScheme());

  QStringList paths;
  if (request.sample) paths << samplePath();
  for (const std::string& model : request.models) paths << QString::fromStdString(model);
  const std::shared_ptr<const RunSetup> setup = request.setUp ? request.setUp(cleanPath(paths[0])) : nullptr;
  MainWindow window;
  window.show();
  if (setup) {
    window.openAsSetUp(paths[0], setup);
  } else if (!paths.empty()) {
    window.open(paths[0]);
  }
  if (paths.size() > 1) window.compareWith(paths[1]);
  return QApplication::exec();
}

}  // namespace opscope::gui
