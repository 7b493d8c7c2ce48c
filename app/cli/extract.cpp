#include "analysis/extract/extract.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/output.h"
#include "cli/run_options.h"
#include "formats/formats.h"
#include "runner/module_names.h"

namespace opscope::cli {
namespace {

std::vector<TensorRef> tensorsNamed(const std::vector<std::string>& names, const Model& model,
                                    const RunRequest& run, bool preferInputs) {
  std::vector<TensorRef> tensors;
  for (const std::string& name : names) {
    for (const NamedTensor& found : resolveName(model, run.options.root, run.signature, name, preferInputs)) {
      if (!found.remark.empty()) printMessage(found.remark);
      tensors.push_back(found.ref);
    }
  }
  return tensors;
}

ExtractRequest requestFrom(const Arguments& arguments, const ModelPtr& model) {
  std::vector<std::string> ends = arguments.all("--to");
  for (const std::string& name : arguments.all("--node")) ends.push_back(name);
  const RunRequest run = runRequestFrom(ends.empty() ? arguments : arguments.with("--node", ends), model);
  ExtractRequest request{.model = model,
                         .run = run.options,
                         .from = tensorsNamed(arguments.all("--from"), *model, run, true),
                         .skipUnrelatedOutputs = ends.empty(),
                         .path = arguments.text("--output"),
                         .withData = arguments.has("--with-data"),
                         .randomWeights = arguments.has("--random-weights")};
  if (!arguments.has("--module")) request.to = refsOf(run.tensors);
  for (const std::string& name : arguments.all("--module")) {
    if (!ends.empty() || !request.from.empty()) wrongUsage("give either --module, or --from and --to");
    for (const NodeRef& node : nodesOfModule(*model, run.options.root, name))
      request.selection.push_back(node);
  }
  return request;
}

void printAsJson(const Extraction& extraction, const ExtractRequest& request) {
  const auto portsOf = [&](const std::vector<Extraction::Port>& ports) {
    Json list = Json::array();
    for (const Extraction::Port& port : ports) {
      list.push_back({{"name", port.name},
                      {"origin", qualifiedName(*request.model, port.origin)},
                      {"type", port.type.toString()}});
    }
    return list;
  };
  const auto fileOrNull = [](const std::string& path) { return path.empty() ? Json() : Json(path); };
  printJson({{"model", request.path},
             {"nodes", extraction.nodes},
             {"bytes", extraction.bytes},
             {"inputs", portsOf(extraction.inputs)},
             {"outputs", portsOf(extraction.outputs)},
             {"inputs_file", fileOrNull(extraction.inputsFile)},
             {"expected_file", fileOrNull(extraction.expectedFile)},
             {"notes", extraction.notes}});
}

void printAsText(const Extraction& extraction, const ExtractRequest& request) {
  printLine(fmt::format("{}: {} node{}, {}", printable(request.path), extraction.nodes,
                        extraction.nodes == 1 ? "" : "s",
                        formatBytes(static_cast<double>(extraction.bytes))));
  std::vector<std::vector<std::string>> rows;
  for (const auto& [title, ports] :
       {std::pair("input", &extraction.inputs), std::pair("output", &extraction.outputs)}) {
    for (const Extraction::Port& port : *ports) {
      const std::string origin = qualifiedName(*request.model, port.origin);
      rows.push_back({title, port.name, port.type.toString(), origin == port.name ? "" : "was " + origin});
    }
  }
  printTable(rows, 2);
  if (!extraction.inputsFile.empty()) printLine(printable(extraction.inputsFile) + ": the inputs");
  if (!extraction.expectedFile.empty())
    printLine(printable(extraction.expectedFile) + ": the expected outputs");
}

int runExtract(const Arguments& arguments) {
  const ModelPtr model = openForRunning(arguments.text("MODEL"));
  requireGraph(*model, "this command");
  withContext(arguments.text("MODEL"), [&] {
    const ExtractRequest request = requestFrom(arguments, model);
    const Extraction extraction = extractPart(request, terminalProgress());
    for (const std::string& note : extraction.notes) printMessage(note);
    arguments.has("--json") ? printAsJson(extraction, request) : printAsText(extraction, request);
  });
  return exitSuccess;
}

}  // namespace

Command extractCommand() {
  return {
      "extract", "Write a runnable part of a model in the same format",
      withRunOptions(
          {modelOption(),
           modelOutputOption(),
           {.name = "--from",
            .valueName = "NAME",
            .help = "A tensor or a module's result that becomes an input; by default the model's inputs",
            .repeatable = true},
           {.name = "--to",
            .valueName = "NAME",
            .help = "A tensor or a module's result that becomes an output; by default the model's outputs",
            .repeatable = true},
           {.name = "--module",
            .valueName = "PATH",
            .help = "Take just this module of a model from PyTorch",
            .repeatable = true},
           {.name = "--with-data", .help = "Save the part's real inputs and expected outputs beside it"},
           {.name = "--random-weights",
            .help = "Hide the model: random weights, and no inner names or exporter's notes"}}),
      runExtract};
}

}  // namespace opscope::cli
