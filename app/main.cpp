#include <QCoreApplication>
#include <QDir>

#include "base/files.h"
#include "cli/command_line.h"

namespace {

// The wheel has a Qt of its own, which must not load the plugins of another. Importing OpenCV, for one, names
// its own.
void useBundledPlugins() {
  const QString folder = QString::fromStdString(opscope::installedPath("lib/opscope/qt"));
  if (!QDir(folder).exists()) return;
  for (const char* name : {"QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH"}) qunsetenv(name);
  if (qgetenv("QT_QPA_PLATFORM").startsWith("wayland")) qputenv("QT_QPA_PLATFORM", "xcb");
  QCoreApplication::setLibraryPaths({folder});
}

}  // namespace

int main(int argc, char** argv) {
  useBundledPlugins();
  return opscope::cli::runCommandLine(argc, argv);
}
