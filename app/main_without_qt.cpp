#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "cli/command_line.h"
#include "images/image_input.h"
#include "paint/picture_files.h"
#include "window/application.h"

// Loading Qt takes as long as opening and running a small model, so `opscope` is linked without it. Whatever
// needs Qt is reached before anything has been written, and starts the same command again in `opscope-qt`.
namespace opscope {
namespace {

char** commandLine = nullptr;

[[noreturn]] void continueWithQt() {
  const std::string program = installedPath("bin/opscope-qt");
  execv(program.c_str(), commandLine);
  systemError("the window, images, PNG and PDF need " + program);
}

}  // namespace

int gui::runWindow(const WindowRequest& /*request*/) { continueWithQt(); }
std::shared_ptr<void> paint::startPainting() { continueWithQt(); }
std::string paint::toPng(const diagram::Picture& /*picture*/) { continueWithQt(); }
std::string paint::toPdf(const diagram::Picture& /*picture*/) { continueWithQt(); }

LoadedInput loadImage(const MappedFile& /*file*/, const ImageOptions& /*options*/,
                      const TensorType& /*expected*/) {
  continueWithQt();
}

}  // namespace opscope

int main(int argc, char** argv) {
  opscope::commandLine = argv;
  return opscope::cli::runCommandLine(argc, argv);
}
