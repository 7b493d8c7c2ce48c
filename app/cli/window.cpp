#include "base/error.h"
#include "cli/command.h"
#include "window/application.h"

namespace opscope::cli {

Command windowCommand() {
  return {.options = {{.name = "MODEL",
                       .valueName = "MODEL",
                       .help = "A model to open in the window; a second is compared with it",
                       .repeatable = true},
                      {.name = "--sample", .help = "Open the sample model in the window"}},
          .run = [](const Arguments& arguments) {
            const gui::WindowRequest request{arguments.all("MODEL"), arguments.has("--sample")};
            if (request.models.size() + (request.sample ? 1 : 0) > 2)
              wrongUsage("the window opens one model, or two (see --help)");
            return gui::runWindow(request);
          }};
}

}  // namespace opscope::cli
