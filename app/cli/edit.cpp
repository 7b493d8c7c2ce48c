#include <nlohmann/json.hpp>

#include "analysis/repair/edits.h"
#include "cli/output.h"
#include "cli/run_options.h"
#include "formats/formats.h"

namespace opscope::cli {
namespace {

// Renaming comes last, so that every name on the command line is one of the file.
std::vector<Edit> editsFrom(const Arguments& arguments) {
  using enum Edit::Kind;
  std::vector<Edit> edits;
  const auto addPairs = [&](const char* option, Edit::Kind kind, const char* form) {
    for (const std::string& text : arguments.all(option)) {
      const auto [name, value] = splitAssignment(text, form);
      const size_t colon = kind == SetAttribute ? name.rfind(':') : name.size();
      if (colon == std::string::npos) wrongUsage("{} is not of the form {}", inQuotes(text), form);
      edits.push_back(
          {kind, name.substr(0, colon), value, kind == SetAttribute ? name.substr(colon + 1) : ""});
    }
  };
  addPairs("--dim", FixDimension, "NAME=SIZE");
  addPairs("--set", SetAttribute, "NODE:ATTRIBUTE=VALUE");
  for (const auto& [option, kind] :
       {std::pair("--add-output", AddOutput), {"--drop-output", DropOutput}, {"--remove", RemoveNode}}) {
    for (const std::string& name : arguments.all(option)) edits.push_back({kind, name});
  }
  addPairs("--rename", Rename, "OLD=NEW");
  if (arguments.has("--strip-metadata")) edits.push_back({StripMetadata});
  return edits;
}

int runEdit(const Arguments& arguments) {
  const std::vector<Edit> edits = editsFrom(arguments);
  const ModelPtr model = openForRunning(arguments.text("MODEL"));
  requireGraph(*model, "this command");
  const Revision revision =
      withContext(arguments.text("MODEL"), [&] { return applyEdits(model, edits, terminalProgress()); });
  const std::vector<std::string> files =
      saveRevision(revision, arguments.text("--output"), terminalProgress());
  if (model->formatName.starts_with("TensorFlow MetaGraph"))
    printMessage("only the graph is written; its variables' values stay in the old checkpoint");
  const size_t nodes = revision.graph().nodes.size(), before = model->graphs[0].nodes.size();
  arguments.has("--json")
      ? printJson({{"model", arguments.text("--output")}, {"files", files}, {"nodes", nodes}})
      : printLine(fmt::format("{}: {} nodes in the main graph, from {}",
                              printable(arguments.text("--output")), nodes, before));
  return exitSuccess;
}

}  // namespace

Command editCommand() {
  const auto each = [](const char* name, const char* valueName, const char* help) {
    return Option{.name = name, .valueName = valueName, .help = help, .repeatable = true};
  };
  return {"edit",
          "Write a model with fixed sizes, other names or outputs, or a node changed",
          {modelOption(),
           modelOutputOption(),
           each("--dim", "NAME=SIZE", "Fix a dynamic dimension"),
           each("--rename", "OLD=NEW", "Rename a tensor, a node or a signature's key"),
           each("--add-output", "NAME", "Make a tensor an output"),
           each("--drop-output", "NAME", "Remove an output, and the nodes that only it needs"),
           each("--remove", "NODE", "Remove a node; its readers take its input"),
           each("--set", "NODE:ATTRIBUTE=VALUE", "Set an attribute"),
           {.name = "--strip-metadata", .help = "Leave out doc strings, tracebacks and other notes"},
           jsonOption()},
          runEdit};
}

}  // namespace opscope::cli
