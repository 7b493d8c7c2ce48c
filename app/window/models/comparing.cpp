#include "window/models/comparing.h"

#include "analysis/diff/error_overlay.h"
#include "analysis/diff/wording.h"
#include "analysis/report/reports.h"
#include "analysis/structure/structure.h"
#include "base/text.h"
#include "inputs/matching_inputs.h"
#include "model/describe.h"
#include "window/models/command_lines.h"
#include "window/models/property_table.h"

namespace opscope::gui {
namespace {

std::string remarkOn(const TensorPair& pair) {
  constexpr std::array certainties{"paired for sure", "likely a pair", "paired by position only"};
  return fmt::format("largest error {:.3g}, cosine {:.6f}, {:.1f} dB, {}", pair.total.largest,
                     pair.total.cosine, pair.total.signalToNoise(),
                     certainties[static_cast<size_t>(pair.certainty)]);
}

// For each sample, all the inputs: its own in place of those that the window has for them.
std::vector<std::vector<ChosenInput>> inputsBySample(const Document& a,
                                                     const std::vector<ChosenInput>& inputs,
                                                     const std::string& folder) {
  ImageOptions image;
  for (const ChosenInput& input : inputs) {
    if (isImageFile(input.source.path)) image = input.source.image;
  }
  InputMatcher matcher(*a.model, a.entry.root, a.signature());
  std::vector<std::vector<ChosenInput>> samples;
  for (const std::string& path : samplesIn(folder)) {
    std::vector<ChosenInput>& sample = samples.emplace_back(matcher.inAnything(path, image));
    for (const ChosenInput& input : inputs) {
      if (input.source.isEdit() || std::ranges::count(sample, input.tensor, &ChosenInput::tensor) == 0)
        sample.push_back(input);
    }
  }
  return samples;
}

RuntimeChoice runtimeOf(const Document& b, const CompareSettings& settings) {
  if (!settings.usesRuntime) return {};
  const Runtime* runtime = runtimeFor(*b.model);
  if (runtime == nullptr)
    unsupported("opscope starts runtimes only for ONNX, TFLite and MindSpore Lite models");
  return {std::string(runtime->name), settings.runtime.provider, settings.runtime.python};
}

std::string diffCommand(const Document& a, const Document& b, std::vector<ChosenInput> inputs,
                        const RunOptions& options, const CompareSettings& settings) {
  for (ChosenInput& input : inputs) {
    if (!settings.samples.empty() && input.source.path.starts_with(settings.samples))
      input.source.path = settings.samples;
  }
  CommandLine command("diff", {a.path, b.path});
  command.addRun(a, inputs, options);
  if (b.signature() != nullptr && b.model->signatures.size() > 1)
    command.add("--signature-b", b.signature()->name);
  const Policy& policy = settings.policy;
  for (const auto& [option, value] :
       {std::pair("--max-error", policy.maxError), {"--rtol", policy.rtol}, {"--atol", policy.atol}}) {
    if (value) command.add(option, fmt::format("{}", *value));
  }
  if (settings.usesRuntime) command.addRuntime("--runtime-b", runtimeOf(b, settings));
  return (settings.dump.empty() ? command : command.add("--dump-b", settings.dump)).text();
}

// Gives the first sample's inputs.
std::vector<ChosenInput> forEachSample(
    const DocumentPtr& a, const DocumentPtr& b, Workbench& bench, const std::vector<ChosenInput>& inputs,
    const CompareSettings& settings, const Task& task,
    const std::function<void(const ComparisonRequest&, std::vector<std::string>&)>& visit) {
  if (b->entry.root != rootGraph(b->signature()))
    unsupported("to compare, show a signature or the main graph on the right, not a function");
  bench.requireEngine("the left model of a comparison");
  const auto samples = settings.samples.empty() ? std::vector<std::vector<ChosenInput>>()
                                                : inputsBySample(*a, inputs, settings.samples);
  const std::vector<Dump> dumps =
      settings.dump.empty() ? std::vector<Dump>() : openDumps(settings.dump, *b->model, b->signature());
  if (samples.size() > 1 && !dumps.empty() && dumps.size() != samples.size())
    wrongUsage("there are {} samples, but the dump holds {} runs", samples.size(), dumps.size());
  for (size_t i = 0; i < std::max({samples.size(), dumps.size(), size_t{1}}); ++i) {
    Workbench::Inputs fed = bench.inputs(task);
    if (!samples.empty()) {
      fed.options.feeds.clear();
      fed.notes = loadInputs(samples[samples.size() > 1 ? i : 0], a->model, fed.options, task);
    }
    for (const ModelPtr& model : {a->model, b->model}) {
      for (const std::string& problem : briefProblems(*model)) fed.notes.push_back(problem);
    }
    try {
      visit(
          {a->model, a->signature(), fed.options, a->outputs(), b->model, b->signature(),
           dumps.empty() ? std::nullopt : std::optional(dumps[i]), settings.policy, runtimeOf(*b, settings)},
          fed.notes);
    } catch (const Error& error) {
      fed.notes.insert(fed.notes.begin(), error.what());
      throw Error(error.kind, joined(fed.notes, "; "));
    }
  }
  return samples.empty() ? inputs : samples[0];
}

}  // namespace

std::vector<Finding> ComparisonOutcome::findings() const {
  std::vector<Finding> findings = findingsOf(comparison, *a->model, *b->model);
  // A model with a cache has so many outputs that they would bury the culprit.
  if (!findings[0].details.empty()) findings.push_back({{"Outputs"}, std::exchange(findings[0].details, {})});
  findings.push_back({{fmt::format("{}; {} on the left (A) and {} on the right (B) have no partner",
                                   counted(std::ssize(comparison.pairs), "paired tensor"),
                                   comparison.unpairedA.size(), comparison.unpairedB.size())}});
  for (const std::string& note : comparison.notes) findings.push_back({{note}});
  return findings;
}

std::vector<ViewerEntry> ComparisonOutcome::tensorsOf(const TensorPair& pair, const Task& task) const {
  const std::scoped_lock lock(turn);
  const PairValues values = valuesOf(*models, pair, task);
  const std::string left = a->nameOf(pair.a), right = b->nameOf(pair.b);
  if (!values.difference.valid()) {
    const std::string remark = percent(pair.total.changed) + " of the strings differ";
    return {{"Left: " + left, Weight(values.a), {}, remark},
            {"Right: " + right, Weight(values.b), {}, remark}};
  }
  const TensorLook look = lookOf(*a->model, pair.a, values.a.shape(), a->inference.get());
  return {{"Left minus right: " + left + " − " + right, Weight(values.difference), {}, remarkOn(pair), look},
          {"Left: " + left, Weight(values.a), {}, "", look},
          {"Right: " + right,
           Weight(values.b),
           {},
           pair.permutation.empty() ? "" : "in the left's axis order",
           look}};
}

std::string ComparisonOutcome::report(const Task& task) const {
  const std::scoped_lock lock(turn);
  return comparisonAsHtml(
      comparison, {.a = a->model, .signatureA = a->signature(), .b = b->model, .signatureB = b->signature()},
      *models, task);
}

std::shared_ptr<const ComparisonOutcome> compareDocuments(const DocumentPtr& a, const DocumentPtr& b,
                                                          Workbench& bench,
                                                          const std::vector<ChosenInput>& inputs,
                                                          const CompareSettings& settings, const Task& task) {
  SampleComparisons compared{.keepsModels = true};
  const std::vector<ChosenInput> firstInputs =
      forEachSample(a, b, bench, inputs, settings, task,
                    [&](const ComparisonRequest& request, std::vector<std::string>& notes) {
                      compared.add(request, notes, task);
                    });
  auto outcome = std::make_shared<ComparisonOutcome>();
  outcome->a = a;
  outcome->b = b;
  outcome->comparison = combineSamples(compared.all);
  outcome->errorsOfA = std::make_shared<diagram::Overlay>(errorOverlay(outcome->comparison, ModelSide::A));
  outcome->errorsOfB = std::make_shared<diagram::Overlay>(errorOverlay(outcome->comparison, ModelSide::B));
  outcome->commandLine = diffCommand(*a, *b, firstInputs, bench.inputs(task).options, settings);
  outcome->models = compared.worstModels;
  return outcome;
}

Ranking rankDocuments(const DocumentPtr& a, const DocumentPtr& b, Workbench& bench,
                      const std::vector<ChosenInput>& inputs, const CompareSettings& settings,
                      const Task& task) {
  Ranker ranker;
  forEachSample(a, b, bench, inputs, settings, task,
                [&](const ComparisonRequest& request, std::vector<std::string>& notes) {
                  ranker.add(request, notes, task);
                });
  return ranker.result();
}

std::vector<Finding> compareStructureOf(const Document& a, const Document& b, const Task& task) {
  constexpr size_t mostListed = 200;
  const StructureDiff diff = compareStructure(*a.model, *b.model, {}, task);
  Finding finding{
      {fmt::format("{} in structure, among {}; {} renamed.", counted(std::ssize(diff.changes), "change"),
                   counted(diff.matchedNodes, "matched node"), diff.renamings.size())}};
  for (const StructureChange& change :
       std::span(diff.changes).first(std::min(diff.changes.size(), mostListed))) {
    const bool isInA = change.a.node != noId;
    const StructureChange::Place& place = isInA ? change.a : change.b;
    Statement& statement = finding.details.emplace_back(
        Statement{std::string(kindName(change.kind)), {}, isInA ? ModelSide::A : ModelSide::B});
    if (place.node != noId) {
      const NodeRef node{{.root = place.graph}, place.node};
      statement.text += " " + inQuotes((isInA ? a : b).nameOf(node));
      statement.subject = node;
    }
    if (const std::string detail = detailOf(change); !detail.empty()) statement.text += ": " + detail;
  }
  if (diff.changes.size() > mostListed)
    finding.details.push_back({fmt::format("and {} more", diff.changes.size() - mostListed)});
  return {finding};
}

}  // namespace opscope::gui
