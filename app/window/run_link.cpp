#include "window/run_link.h"

#include <set>

#include "runner/inputs.h"

namespace opscope::gui {
namespace {

bool generatesInputs(const Document& document, const RunSetup& setup) {
  std::set<TensorRef> given;
  for (const RunSetup::Feed& feed : setup.feeds) {
    if (feed.source.kind == InputSource::Kind::Random) return true;
    given.insert(feed.tensor);
  }
  const std::vector<ModelInput> inputs =
      modelInputs(*document.model, document.entry.root, document.signature());
  return std::any_of(inputs.begin(), inputs.end(), [&](const ModelInput& input) {
    return !input.hasDefault && !given.contains({{.root = document.entry.root}, input.value});
  });
}

}  // namespace

RunLink::RunLink(GraphState& state, RunPanel& panel, QObject* parent)
    : QObject(parent), state_(state), panel_(panel) {
  connect(&state, &GraphState::documentChanged, this, [this] {
    const DocumentPtr& document = state_.document();
    if (!document) return panel_.setModel(nullptr, 0, nullptr, {});
    panel_.setModel(document->model, document->entry.root, document->signature(), document->dims);
  });
  connect(&state, &GraphState::selectionChanged, this, &RunLink::passSelection);
  connect(&panel, &RunPanel::marksAdded, this, [this](const std::vector<TensorMark>& marks) {
    state_.addMarks(marks, generatesInputs(*state_.document(), panel_.setup()));
  });
  connect(&panel, &RunPanel::marksCleared, &state, &GraphState::clearMarks);
}

void RunLink::passSelection() {
  if (state_.document()) panel_.setSelection(state_.document()->resultsOf(state_.selection()));
}

void RunLink::runSelection() {
  passSelection();
  panel_.runSelection();
}

void RunLink::showStored(const Document& document, const TensorRef& tensor) {
  const TensorRef source = document.sourceOf(tensor);
  const ValueInfo& value = valueAt(*document.model, source);
  if (value.weight)
    return panel_.showWeight(shown(document.nameOf(source)), *value.weight, value.quantization);
  if (&document != state_.document().get()) return;  // The panel runs one model only.
  panel_.setSelection({tensor});
  panel_.runSelection();
}

void RunLink::offerFeed(const NodeRef& node) {
  const Document& document = *state_.document();
  const std::vector<TensorRef> outputs = outputsOf(*document.model, node);
  for (const TensorRef& output : outputs) {
    if (outputs.size() == 1 || !document.consumers[node.scope.graph()][output.value].empty())
      panel_.offerFeed(output);
  }
}

}  // namespace opscope::gui
