#include <algorithm>

#include "cli/input_options.h"
#include "cli/python_options.h"
#include "formats/formats.h"
#include "runner/sizing/ranges.h"
#include "window/application.h"

namespace opscope::cli {
namespace {

std::vector<Option> windowRunOptions() {
  std::vector<Option> options = withRunOptions(withRuntimeOptions("--runtime", {labelsOption()}));
  std::erase_if(options, [](const Option& option) { return option.name == "--json"; });
  return options;
}

std::shared_ptr<const RunSetup> setUpWindow(const Arguments& arguments, const std::string& path) {
  const ModelPtr model = openModel(path);
  Labels labels = labelsFrom(arguments);
  return withContext(path, [&] {
    RunRequest request = unfedRequestFrom(arguments, *model);
    checkSizes(*model, request.options, request.options.dims);
    if (!arguments.has("--cache")) request.options.execution.cacheBytes = INT64_MAX;
    if (!arguments.has("--node")) request.tensors.clear();
    return std::make_shared<const RunSetup>(
        RunSetup{model, request.signature, request.options, chosenInputsFrom(arguments, *model, request),
                 refsOf(request.tensors), std::move(labels), runtimeFrom(arguments, "--runtime")});
  });
}

int openWindow(const Arguments& arguments) {
  gui::WindowRequest request{arguments.all("MODEL"), arguments.has("--sample")};
  const size_t count = request.models.size() + (request.sample ? 1 : 0);
  if (count > 2) wrongUsage("the window opens one model, or two (see --help)");
  for (const Option& option : windowRunOptions()) {
    if (!arguments.has(option.name)) continue;
    if (count == 0) wrongUsage("{} needs a model (see --help)", option.name);
    request.setUp = [&](const std::string& path) { return setUpWindow(arguments, path); };
  }
  return gui::runWindow(request);
}

}  // namespace

Command windowCommand() {
  std::vector<Option> options = {{.name = "MODEL",
                                  .valueName = "MODEL",
                                  .help = "A model to open in the window; a second is compared with it",
                                  .repeatable = true},
                                 {.name = "--sample", .help = "Open the sample model in the window"}};
  for (const Option& option : windowRunOptions()) options.push_back(option);
  return {.options = std::move(options), .run = openWindow};
}

}  // namespace opscope::cli
