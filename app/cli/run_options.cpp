#include "cli/run_options.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "cli/input_options.h"
#include "cli/output.h"
#include "cli/python_options.h"
#include "cli/serve.h"
#include "formats/formats.h"
#include "model/describe.h"
#include "runner/inputs.h"
#include "runner/name_patterns.h"

namespace opscope::cli {
namespace {

// Enough for the state of loops, which is computed while they are unrolled.
constexpr int64_t defaultCacheMegabytes = 256;

}  // namespace

std::pair<std::string, std::string> splitAssignment(const std::string& text, std::string_view form) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) wrongUsage("{} is not of the form {}", inQuotes(text), form);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Option modelOutputOption() {
  return {.name = "-o,--output", .valueName = "FILE", .help = "The model file to write", .required = true};
}

Option modelOption() {
  return {.name = "MODEL",
          .valueName = "FILE",
          .help = "A model file, a folder that holds one, or a checkpoint's prefix",
          .required = true};
}

std::vector<Option> shapeOptions() {
  return {
      {"--signature", "NAME", "The signature to use; by default the serving one"},
      {.name = "--dim", .valueName = "NAME=SIZE", .help = "Size a dynamic dimension", .repeatable = true}};
}

std::vector<Option> withRunOptions(std::vector<Option> own) {
  const std::vector<Option> shared = {
      {.name = "--node",
       .valueName = "NAME",
       .help = "A tensor, node or module to compute, or a pattern such as 'conv*'; by default the outputs",
       .repeatable = true},
      {"--seed", "N", "Seed of generated inputs and unseeded random ops (0)"},
      {"--device", "cpu|cuda", "Where to run (cpu)"},
      {"--threads", "N", "CPU threads; by default one for each core"},
      {"--cache", "MB", "Memory for keeping computed tensors (256)"},
      jsonOption()};
  for (const std::vector<Option>& more : {shapeOptions(), inputOptions(), textOptions(), shared})
    own.insert(own.end(), more.begin(), more.end());
  return own;
}

DimSizes dimSizesFrom(const Arguments& arguments, const Graph& graph) {
  DimSizes sizes;
  const std::vector<std::string> names = dimensionNames(graph);
  for (const std::string& text : arguments.all("--dim")) {
    const auto [name, size] = splitAssignment(text, "NAME=SIZE");
    if (std::find(names.begin(), names.end(), name) == names.end()) {
      wrongUsage("the inputs have no dimension {}; they have {}", inQuotes(name),
                 names.empty() ? "no dynamic ones" : printable(joined(names, ", "), 600));
    }
    sizes[name] = parseInteger(size, "--dim " + name, 0, INT32_MAX);
  }
  return sizes;
}

RunRequest unfedRequestFrom(const Arguments& arguments, const Model& model) {
  RunRequest request{.signature = model.signature(arguments.text("--signature"))};
  RunOptions& options = request.options;
  options.root = rootGraph(request.signature);
  options.dims = dimSizesFrom(arguments, model.graphs[options.root]);
  options.seed = arguments.integer("--seed", 0);
  options.execution.device = lowerCase(arguments.text("--device", "cpu"));
  options.execution.threads = static_cast<int>(arguments.integer("--threads", 0, 1, 1024));
  options.execution.cacheBytes = arguments.integer("--cache", defaultCacheMegabytes, 0, INT32_MAX) << 20;
  options.execution.keepsWeights = arguments.has(moreSamples) || isHeld(model);
  std::set<std::string> listed;
  for (const std::string& name : arguments.all("--node")) {
    for (const NamedTensor& found : resolvePattern(model, options.root, request.signature, name)) {
      if (!found.remark.empty()) printMessage(found.remark);
      if (listed.insert(found.name).second) request.tensors.push_back(found);
    }
  }
  if (!arguments.has("--node")) request.tensors = modelOutputs(model, options.root, request.signature);
  return request;
}

RunRequest runRequestFrom(const Arguments& arguments, const ModelPtr& model) {
  RunRequest request = unfedRequestFrom(arguments, *model);
  if (request.tensors.empty()) wrongUsage("the model has no outputs; choose a tensor with --node");
  request.notes =
      loadInputs(chosenInputsFrom(arguments, *model, request), model, request.options, terminalProgress());
  for (const std::string& note : request.notes) printMessage(note);
  return request;
}

Option reportOption() {
  return {"--report", "FILE.html", "Also write a report with the graph, a table and pictures"};
}

std::string reportPathFrom(const Arguments& arguments, const Model& model) {
  std::string path = arguments.text("--report");
  if (!arguments.has("--report")) return path;
  requireGraph(model, "a report");
  if (lowerExtension(path) != ".html") wrongUsage("{}: the report's name must end in .html", path);
  return path;
}

ModelPtr openForRunning(const std::string& path) {
  ModelPtr model = heldOrOpened(path);
  for (const std::string& line : briefProblems(*model)) printMessage(line);
  return model;
}

void withNotes(const Session& session, const std::function<void()>& work) {
  const auto printNotes = [&] {
    for (const std::string& line : summarizeNotes(session.notes())) printMessage(line);
  };
  try {
    work();
  } catch (const Error&) {
    printNotes();
    throw;
  }
  printNotes();
}

}  // namespace opscope::cli
