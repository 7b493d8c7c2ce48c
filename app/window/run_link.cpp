#include "window/run_link.h"

#include "analysis/diff/wording.h"
#include "analysis/run_overlays.h"
#include "base/text.h"

namespace opscope::gui {
namespace {

using Topic = FindingList::Topic;

InputSource randomSource() { return {.kind = InputSource::Kind::Random, .seed = 1}; }

}  // namespace

RunLink::RunLink(GraphState& state, RunState& run, FindingList& findings, QObject* parent)
    : QObject(parent), state_(state), run_(run), findings_(findings) {
  connect(&state, &GraphState::documentChanged, this, &RunLink::showDocument);
  connect(&state, &GraphState::selectionChanged, this, &RunLink::passSelection);
  connect(&run, &RunState::marksAdded, this, [this](const std::vector<TensorMark>& marks) {
    state_.addMarks(marks, run_.generatesInputs());
    findings_.set(Topic::Marks, findingsInMarks(*state_.document(), state_.marks()));
  });
  connect(&run, &RunState::failedAt, this, &RunLink::selectFailed);
  connect(&run, &RunState::runFailed, this, &RunLink::showFailure);
  connect(&run, &RunState::changesFound, this, &RunLink::showChanges);
  connect(&run, &RunState::steppedTo, this, [this](const TensorRef& tensor) {
    const NodeId producer = valueAt(*run_.model(), tensor).producer;
    state_.reveal(producer != noId ? Target(NodeRef{tensor.scope, producer}) : Target(tensor));
  });
  connect(&run, &RunState::invalidated, this, [this] {
    state_.clearMarks();
    findings_.set(Topic::Run, {});
    findings_.markStale();
    if (const OverlayPtr stale = std::exchange(changes_, nullptr); stale && state_.overlay() == stale)
      state_.setOverlay(nullptr);
  });
}

void RunLink::showDocument() {
  const DocumentPtr& document = state_.document();
  if (!document || document->model != run_.model() || document->entry.root != run_.options().root)
    findings_.clear();
  if (!document) return run_.setModel(nullptr, 0, nullptr, {});
  run_.setModel(document->model, document->entry.root, document->signature(), document->dims,
                document->inference, document->labels);
  findings_.set(Topic::File, findingsInFile(*document));
}

void RunLink::passSelection() {
  if (state_.document()) run_.setSelection(state_.document()->resultsFirst(state_.selection()));
}

void RunLink::runSelection() {
  passSelection();
  run_.runSelection();
}

void RunLink::showWeight(const std::string& name, const Weight& weight, const Quantization& quantization,
                         const TensorLook& look) {
  run_.show({{name, weight, quantization, "stored", look}});
}

void RunLink::showStored(const Document& document, const TensorRef& tensor) {
  const TensorRef source = document.sourceOf(tensor);
  const ValueInfo& value = valueAt(*document.model, source);
  if (value.weight) {
    return showWeight(document.nameOf(source), *value.weight, value.quantization,
                      lookOf(*document.model, tensor, value.weight->shape(), nullptr));
  }
  if (&document != state_.document().get()) return;  // Only one model is run.
  run_.setSelection({tensor});
  run_.runSelection();
}

void RunLink::feedOutputs(const NodeRef& node) {
  const Document& document = *state_.document();
  const std::vector<TensorRef> outputs = outputsOf(*document.model, node);
  std::vector<ChosenInput> inputs;
  for (const TensorRef& output : outputs) {
    if (outputs.size() == 1 || !document.consumers[node.scope.graph()][output.value].empty())
      inputs.push_back({"", output, randomSource()});
  }
  run_.feed(inputs);
}

void RunLink::alterSelection(InputSource::Kind kind) {
  const std::vector<TensorRef> results = state_.document()->resultsFirst(state_.selection());
  if (results.empty()) return;
  InputSource source = kind == InputSource::Kind::Random ? randomSource() : InputSource{.kind = kind};
  if (kind == InputSource::Kind::Clamped) {
    // Half of its range shows an effect at once.
    const Marks::Mark* mark = state_.marks().find(results[0]);
    const Statistics figures = mark != nullptr && !std::isnan(mark->summary.statistics.min)
                                   ? mark->summary.statistics
                                   : Statistics{.min = -2, .max = 2};
    source.numbers = fmt::format("{:.3g}, {:.3g}", std::floor(figures.min / 2), std::ceil(figures.max / 2));
  }
  run_.feed({{"", results[0], source}});
  runSelection();
}

void RunLink::feedRegion() {
  std::vector<ChosenInput> inputs;
  for (const TensorRef& tensor : state_.document()->tensorsEntering(state_.selection())) {
    const auto isListed = [&](const InputChoice& choice) { return choice.tensor == tensor; };
    // Random sizes, indices or masks would only make the run fail.
    if (isFloat(state_.document()->typeOf(tensor).dtype) ||
        !valueAt(*run_.model(), tensor).quantization.empty()) {
      if (std::ranges::none_of(run_.inputs(), isListed)) inputs.push_back({"", tensor, randomSource()});
    }
  }
  run_.feed(inputs);
  runSelection();
}

void RunLink::feedFiles(const std::vector<std::string>& paths) {
  InputMatcher matcher = run_.matcher();
  std::vector<ChosenInput> inputs;
  for (const std::string& path : paths) {
    for (ChosenInput& input : matcher.inAnything(path, {})) {
      if (isImageFile(input.source.path)) input.source.image = run_.imageOptionsFor(input.tensor);
      inputs.push_back(std::move(input));
    }
  }
  run_.feed(inputs);
  runSelection();
}

std::optional<NodeRef> RunLink::nodeNamed(const std::string& name) const {
  const DocumentPtr& document = state_.document();
  std::vector<NodeRef> named;
  for (const Scope& scope : document->scopes) {
    if (scope.root != document->entry.root || !name.starts_with(scopePrefix(*document->model, scope)))
      continue;
    for (NodeRef node{scope, 0}; node.node < std::ssize(document->model->graphs[scope.graph()].nodes);
         ++node.node) {
      if (qualifiedName(*document->model, node) == name) named.push_back(node);
    }
  }
  return named.size() == 1 ? std::optional(named[0]) : std::nullopt;
}

void RunLink::selectFailed(const std::string& name) {
  if (const std::optional<NodeRef> node = nodeNamed(name)) state_.reveal(*node);
}

void RunLink::showFailure(const std::string& name, const std::string& message) {
  const std::optional<NodeRef> node = nodeNamed(name);
  state_.setFailedNode(node);
  Statement statement{message};
  if (node) statement.subject = *node;
  findings_.set(Topic::Run, {{Severity::Error, "The run failed", {{statement}}, commandLine("run").text()}});
}

void RunLink::showChanges(const std::vector<Change>& changes) {
  const Document& document = *state_.document();
  Finding finding{{"Against a run without the fed and altered tensors:"}};
  for (const NamedTensor& output : document.outputs()) {
    const auto change = std::ranges::find(changes, output.ref, &Change::tensor);
    if (change != changes.end() && finding.details.size() < 20)
      finding.details.push_back(
          {inQuotes(output.name) + " changes by " + percent(change->share), output.ref});
  }
  if (finding.details.empty()) finding.details.push_back({"No output follows from them that runs in both."});
  findings_.set(Topic::WhatIf, {{Severity::Note, "What if", {finding}, commandLine("run").text()}});
  state_.setOverlay(changes_ = std::make_shared<diagram::Overlay>(changeOverlay(*document.model, changes)));
}

CommandLine RunLink::commandLine(std::string_view command) const {
  const Document& document = *state_.document();
  CommandLine line(command, {document.path});
  line.addRun(document, run_.chosenInputs(), run_.options());
  return command == "run" ? line.addRuntime("--runtime", run_.runtime()) : line;
}

}  // namespace opscope::gui
