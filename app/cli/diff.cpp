#include <nlohmann/json.hpp>

#include "analysis/diff/error_overlay.h"
#include "analysis/diff/wording.h"
#include "analysis/report/reports.h"
#include "base/files.h"
#include "base/output_file.h"
#include "cli/diff_report.h"
#include "cli/diff_structure.h"
#include "cli/findings.h"
#include "cli/input_options.h"
#include "cli/output.h"
#include "cli/python_options.h"
#include "cli/ranking_report.h"
#include "cli/run_options.h"
#include "cli/weights.h"
#include "formats/formats.h"

namespace opscope::cli {
namespace {

std::optional<double> toleranceFrom(const Arguments& arguments, const std::string& name) {
  if (!arguments.has(name)) return std::nullopt;
  const double tolerance = arguments.number(name, 0);
  if (!(tolerance >= 0)) wrongUsage("{} must not be negative", name);
  return tolerance;
}

const Signature* signatureOfB(const Arguments& arguments, const Model& b) {
  const std::string shared = arguments.text("--signature");
  for (const Signature& signature : b.signatures) {
    if (signature.name == shared && !arguments.has("--signature-b")) return &signature;
  }
  return withContext(b.path, [&] { return b.signature(arguments.text("--signature-b")); });
}

void drawErrors(const std::string& path, const Comparison& comparison, const ModelPtr& model,
                const Signature* signature, ModelSide side) {
  if (path.empty()) return;
  if (lowerExtension(path) != ".svg") wrongUsage("{}: the picture's name must end in .svg", path);
  writeFile(path, errorPictureAsSvg(comparison, model, signature, side, terminalProgress()));
}

void compareSample(const ComparisonRequest& request, SampleComparisons& samples) {
  std::vector<std::string> notes;
  try {
    samples.add(request, notes, terminalProgress());
  } catch (const Error&) {
    for (const std::string& note : notes) printMessage(note);
    throw;
  }
}

int compareNumbers(const Arguments& arguments, const ModelPtr& a, const ModelPtr& b) {
  const Policy policy{toleranceFrom(arguments, "--max-error"), toleranceFrom(arguments, "--rtol"),
                      toleranceFrom(arguments, "--atol")};
  const std::string reportPath = reportPathFrom(arguments, hasGraph(*a) ? *b : *a);
  const bool ranks = arguments.has("--rank");
  const RuntimeChoice runtime = runtimeFrom(arguments, "--runtime-b");
  if (arguments.has("--runtime-b")) requireGraph(hasGraph(*a) ? *b : *a, "--runtime-b");
  // A GGUF file without a graph is ranked by its weights.
  if (ranks && a->whyNoGraph.empty() && b->whyNoGraph.empty()) requireGraph(hasGraph(*a) ? *b : *a, "--rank");
  if (!hasGraph(*a) || !hasGraph(*b)) return reportWeightComparison(arguments, *a, *b, policy);
  const Signature* signatureB = signatureOfB(arguments, *b);
  const std::vector<Sample> inputs = samplesOf(arguments);
  const std::vector<Dump> dumps =
      arguments.has("--dump-b") ? openDumps(arguments.text("--dump-b"), *b, signatureB) : std::vector<Dump>();
  if (inputs.size() > 1 && !dumps.empty() && dumps.size() != inputs.size())
    wrongUsage("--input gives {} samples, but {} holds {} runs", inputs.size(), arguments.text("--dump-b"),
               dumps.size());
  SampleComparisons samples{.keepsModels = !reportPath.empty()};
  std::vector<std::string> inputNotes;
  Ranker ranker;
  for (size_t i = 0; i < std::max(inputs.size(), dumps.size()); ++i) {
    const Arguments& ofSample = inputs[inputs.size() > 1 ? i : 0].arguments;
    const RunRequest run = withContext(a->path, [&] { return runRequestFrom(ofSample, a); });
    const ComparisonRequest request{a,
                                    run.signature,
                                    run.options,
                                    run.tensors,
                                    b,
                                    signatureB,
                                    dumps.empty() ? std::nullopt : std::optional(dumps[i]),
                                    policy,
                                    runtime};
    std::vector<std::string> knownNotes;
    if (ranks) ranker.add(request, knownNotes, terminalProgress());
    compareSample(request, samples);
    if (samples.worst == i) inputNotes = run.notes;
  }
  const Comparison comparison = combineSamples(samples.all);
  if (!reportPath.empty()) {
    Comparison noted = comparison;
    noted.notes.insert(noted.notes.begin(), inputNotes.begin(), inputNotes.end());
    const ComparisonRequest both{
        .a = a, .signatureA = a->signature(arguments.text("--signature")), .b = b, .signatureB = signatureB};
    writeFile(reportPath, comparisonAsHtml(noted, both, *samples.worstModels, terminalProgress()));
  }
  drawErrors(arguments.text("--svg"), comparison, a, a->signature(arguments.text("--signature")),
             ModelSide::A);
  drawErrors(arguments.text("--svg-b"), comparison, b, signatureOfB(arguments, *b), ModelSide::B);
  for (const std::string& note : comparison.notes) printMessage(note);
  const auto print = [&] {
    if (!ranks) return printComparison(comparison, *a, *b, arguments.has("--all"));
    printFinding(findingsOf(comparison, *a, *b).at(0));
    printRanking(ranker.result(), *a, arguments.has("--all"));
  };
  printReport(arguments, print, [&] {
    Json json = comparisonAsJson(comparison, *a, *b);
    if (ranks) json["ranking"] = rankingAsJson(ranker.result(), *a, *b);
    return json;
  });
  return comparison.firstDivergence ? exitFinding : exitSuccess;
}

int runDiff(const Arguments& arguments) {
  if (!arguments.has("B") && !arguments.has("--runtime-b"))
    wrongUsage("B is required, unless --runtime-b runs A (see --help)");
  if (!wantsStructure(arguments)) {
    const ModelPtr a = openForRunning(arguments.text("A"));
    return compareNumbers(arguments, a, arguments.has("B") ? openForRunning(arguments.text("B")) : a);
  }
  for (const char* option : {"--report", "--rank", "--runtime-b"}) {
    if (arguments.has(option)) wrongUsage("{} is about numbers, so it does not go with --structure", option);
  }
  const ModelPtr a = openModel(arguments.text("A"), terminalProgress());
  return reportStructure(arguments, *a, *openModel(arguments.text("B"), terminalProgress()));
}

}  // namespace

Command diffCommand() {
  return {
      "diff", "Find where two models first differ, in numbers or in structure",
      withRunOptions(withStructureOptions(withRuntimeOptions(
          "--runtime-b",
          {{.name = "A", .valueName = "FILE", .help = "The model that is taken as right", .required = true},
           {.name = "B", .valueName = "FILE", .help = "The other model, in any format"},
           {"--dump-b", "DIR",
            "Take B's tensors from its real runtime or forward hooks: .npy files, an .npz or .pt, or "
            "MindSpore Lite dumps"},
           {"--signature-b", "NAME", "B's signature, if it is not that of A"},
           {"--max-error", "R", "The bound on each output's error, as a share of its signal: 0.05 is 5%"},
           {"--rtol", "R", "Relative tolerance; by default it follows from the models' precision"},
           {"--atol", "A", "Absolute tolerance"},
           {.name = "--rank", .help = "Order B's layers by what restoring each would gain at the outputs"},
           reportOption(),
           {"--svg", "FILE.svg", "Draw A with each node's own error"},
           {"--svg-b", "FILE.svg", "The same for B"},
           {.name = "--all", .help = "List every pair of tensors, or every renamed node"}}))),
      runDiff};
}

}  // namespace opscope::cli
