#include <algorithm>
#include <atomic>
#include <thread>

#include "analysis/overlays/overlay_sources.h"
#include "analysis/run_overlays.h"
#include "analysis/weights/tensor_diagram.h"
#include "base/output_file.h"
#include "base/system_limits.h"
#include "base/text.h"
#include "cli/export_jobs.h"
#include "cli/output.h"
#include "cli/run_options.h"
#include "cli/weights.h"
#include "diagram/writers.h"
#include "formats/formats.h"
#include "paint/picture_files.h"
#include "runner/inputs.h"

namespace opscope::cli {
namespace {

// What holds for every model of a batch.
struct Settings {
  const Arguments& arguments;
  std::string format;
  diagram::Options options;
  std::optional<diagram::OverlayFile> overlayFile;
};

bool isBuiltIn(const std::string& overlay) {
  return overlay == "parameters" || overlay == "flops" || overlay == "plan" || overlay == "profile";
}

bool isDepth(const std::string& text) { return text.find_first_not_of("+-0123456789") == std::string::npos; }

diagram::Options optionsFrom(const Arguments& arguments) {
  diagram::Options options = {.showAttributes = arguments.has("--attributes"),
                              .showWeights = !arguments.has("--no-weights"),
                              .showNames = arguments.has("--names"),
                              .showPlumbing = arguments.has("--plumbing"),
                              .noteRow = arguments.has("--overlay"),
                              .horizontal = arguments.has("--horizontal")};
  for (const std::string& text : arguments.all("--expand")) {
    if (lowerCase(text) == "all") {
      options.expand = diagram::expandAll;
      options.showPlumbing = true;
    } else if (isDepth(text)) {
      options.expand = parseInteger(text, "the depth of --expand", 0, 1000);
    }
  }
  return options;
}

// Unless another is asked for, the picture is of the main graph, whichever graph the default signature runs.
const Signature* signatureToDraw(const Model& model, const Arguments& arguments) {
  if (arguments.has("--signature")) return model.signature(arguments.text("--signature"));
  const auto found = std::find_if(model.signatures.begin(), model.signatures.end(),
                                  [](const Signature& signature) { return signature.graph == 0; });
  return found == model.signatures.end() ? nullptr : &*found;
}

diagram::GroupId groupNamed(std::string_view name, const diagram::GroupTree& tree) {
  if (name.ends_with('/')) name.remove_suffix(1);
  const diagram::GroupId group = tree.groupWithKey(name);
  return group != noId ? group : tree.placeOfModule(name).group;
}

void expandNamed(const Arguments& arguments, const diagram::GroupTree& tree, diagram::Options& options) {
  for (const std::string& name : arguments.all("--expand")) {
    if (lowerCase(name) == "all" || isDepth(name)) continue;
    const diagram::ItemId item = tree.placeOfModule(name).item;
    const diagram::GroupId group = item != noId ? tree.items[item].group : groupNamed(name, tree);
    if (group != noId) {
      open(tree, group, options);
      continue;
    }
    std::vector<std::string> keys;
    keys.reserve(tree.groups.size());
    for (const diagram::Group& other : tree.groups) {
      if (!other.key.empty()) keys.push_back(other.key);
    }
    std::vector<std::string> nearest = nearestNames(name, keys);
    std::ranges::transform(nearest, nearest.begin(), inQuotes);
    wrongUsage("--expand takes 'all', a depth, a module or a group, and {} is none of them{}", inQuotes(name),
               nearest.empty() ? "" : "; the nearest are " + joined(nearest, ", "));
  }
}

void focusOn(const std::string& name, const diagram::GroupTree& tree, diagram::Options& options) {
  options.focusGroup = groupNamed(name, tree);
  for (diagram::ItemId item = 0;
       options.focusGroup == noId && options.focusItem == noId && item < std::ssize(tree.items); ++item) {
    if (tree.nameOf(item) == name) options.focusItem = item;
  }
  if (options.focusGroup == noId && options.focusItem == noId)
    options.focusItem = tree.placeOfModule(name).item;
  if (options.focusGroup != noId || options.focusItem != noId) return;
  options.focusItem = tree.itemOf(resolveName(*tree.model, tree.root, tree.signature, name).front().ref);
  if (options.focusItem == noId) wrongUsage("{} is in no box of the picture", inQuotes(name));
}

bool needsQt(const std::string& format) { return format == "png" || format == "pdf"; }

// The plan and the profile are of the model's outputs, with generated inputs.
diagram::Overlay overlayOf(const diagram::GroupTree& tree, const Inference& inference,
                           const Settings& settings, const Task& task) {
  if (settings.overlayFile) return matchOverlay(*settings.overlayFile, tree);
  const std::string kind = settings.arguments.text("--overlay");
  if (kind == "parameters") return parametersOverlay(tree);
  if (kind == "flops") return flopsOverlay(tree, inference);
  Session session(tree.model, {.root = tree.root, .dims = dimSizesFrom(settings.arguments, tree.graphOf(0))});
  const std::vector<TensorRef> outputs = refsOf(modelOutputs(*tree.model, tree.root, tree.signature));
  return kind == "plan" ? planOverlay(planExecution(session, outputs, Fusion::All, task))
                        : profileOverlay(profileRun(session, outputs, 0, task));
}

void write(const diagram::Picture& picture, const std::string& format, const std::string& path) {
  if (needsQt(format))
    return writeFile(path, format == "png" ? paint::toPng(picture) : paint::toPdf(picture));
  writeFile(path, format == "svg" ? toSvg(picture) : format == "dot" ? toDot(picture) : toJson(picture));
}

void exportModel(const ExportJob& job, const Settings& settings, const Task& task) {
  const Arguments& arguments = settings.arguments;
  const ModelPtr model = openModel(job.model, task);
  const bool withStatistics = wantsStatistics(arguments, *model);
  const diagram::Theme& theme =
      arguments.text("--theme") == "dark" ? diagram::darkTheme() : diagram::lightTheme();
  if (arguments.has("--overlay")) requireGraph(*model, "--overlay");
  withContext(job.model, [&] {
    if (!hasGraph(*model)) {
      const TensorDiagramOptions options = {settings.options.expand, arguments.text("--focus"),
                                            withStatistics};
      return write({buildTensorDiagram(model, options, task), theme}, settings.format, job.output);
    }
    const Signature* signature = signatureToDraw(*model, arguments);
    const GraphId root = rootGraph(signature);
    const Inference inference = inferShapes(*model, root, dimSizesFrom(arguments, model->graphs[root]), task);
    const diagram::GroupTreePtr tree = diagram::buildGroupTree(model, root, signature, task);
    diagram::Options options = settings.options;
    expandNamed(arguments, *tree, options);
    if (arguments.has("--focus")) focusOn(arguments.text("--focus"), *tree, options);
    const diagram::Diagram drawn = buildDiagram(tree, &inference, options, task);
    std::optional<diagram::Shading> shading;
    if (arguments.has("--overlay")) {
      const diagram::Overlay overlay = overlayOf(*tree, inference, settings, task);
      if (!overlay.unmatched.empty()) printMessage(job.model + ": " + describeUnmatched(overlay));
      shading = shade(drawn, overlay);
    }
    write({drawn, theme, shading ? &*shading : nullptr}, settings.format, job.output);
  });
}

// Gives how many failed.
size_t exportAll(const std::vector<ExportJob>& jobs, const Settings& settings, size_t threads) {
  std::atomic<size_t> next = 0;
  std::atomic<size_t> done = 0;
  std::atomic<size_t> failed = 0;
  const auto work = [&] {
    for (size_t i = next++; i < jobs.size(); i = next++) {
      try {
        exportModel(jobs[i], settings, jobs.size() == 1 ? terminalProgress() : Task::none());
      } catch (const Error& error) {
        printMessage(error.what());
        ++failed;
      } catch (const std::bad_alloc&) {
        printMessage(jobs[i].model + ": there is not enough memory to draw it");
        ++failed;
      } catch (const std::exception& error) {
        printMessage(jobs[i].model + ": " + error.what());
        ++failed;
      }
      terminalProgress().report("Exporting", static_cast<double>(++done) / static_cast<double>(jobs.size()));
    }
  };
  std::vector<std::jthread> helpers;
  for (size_t i = 1; i < std::min(threads, jobs.size()); ++i) helpers.emplace_back(work);
  work();
  helpers.clear();
  return failed;
}

int runExport(const Arguments& arguments) {
  Settings settings = {.arguments = arguments, .options = optionsFrom(arguments)};
  const std::string overlay = arguments.text("--overlay");
  if (arguments.has("--overlay") && !isBuiltIn(overlay))
    settings.overlayFile = diagram::readOverlayFile(overlay);
  // Models that are timed side by side would slow each other.
  const int64_t threads = overlay == "profile" ? 1 : arguments.integer("--jobs", usableCores(), 1, 1024);
  const ExportJobs plan =
      planExport(arguments.all("MODEL"), arguments.text("--output"), arguments.text("--format"));
  settings.format = plan.format;
  for (const std::string& fault : plan.faults) printMessage(fault);
  const std::shared_ptr<void> painting = needsQt(plan.format) ? paint::startPainting() : nullptr;
  const size_t failed = plan.faults.size() + exportAll(plan.jobs, settings, threads);
  const size_t total = plan.faults.size() + plan.jobs.size();
  if (total > 1) printMessage(fmt::format("exported {} of {} models", total - failed, total));
  return failed == 0 ? exitSuccess : exitError;
}

}  // namespace

Command exportCommand() {
  std::vector<Option> options = {
      {.name = "MODEL",
       .valueName = "PATH",
       .help = "Model files, or folders to search for them",
       .required = true,
       .repeatable = true},
      {.name = "-o,--output",
       .valueName = "OUT",
       .help = "A .svg, .png, .pdf, .dot or .json file, or a folder",
       .required = true},
      {.name = "--format",
       .valueName = "FORMAT",
       .help = "Of the files in a folder",
       .choices = exportFormats()},
      {.name = "--expand",
       .valueName = "all|DEPTH|NAME",
       .help =
           "How many levels of groups to open, or a module or group to open; by default, what fits a screen",
       .repeatable = true},
      {"--focus", "NAME", "Draw only this module or group, or what is near this node or tensor"},
      {"--overlay", "FILE",
       "Colour the boxes by a profile or other values; or parameters, flops, plan or profile"},
      {.name = "--theme", .valueName = "THEME", .help = "Light by default", .choices = {"light", "dark"}},
      {.name = "--horizontal", .help = "Draw from left to right"},
      {.name = "--attributes", .help = "Show attributes that are not at their defaults"},
      {.name = "--names", .help = "Show the names of nodes and tensors"},
      {.name = "--no-weights", .help = "Leave out the rows for weights"},
      {.name = "--plumbing", .help = "Open what saves and sets up the model, or is outside the signature"},
      statisticsOption(),
      {"--jobs", "N", "How many models to export at once; by default, one for each core"}};
  for (Option& option : shapeOptions()) options.push_back(std::move(option));
  return {"export", "Draw models to SVG, PNG, PDF, DOT or JSON", options, runExport};
}

}  // namespace opscope::cli
