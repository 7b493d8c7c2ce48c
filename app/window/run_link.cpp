#include "window/run_link.h"

namespace opscope::gui {

RunLink::RunLink(GraphState& state, RunState& run, QObject* parent)
    : QObject(parent), state_(state), run_(run) {
  connect(&state, &GraphState::documentChanged, this, [this] {
    const DocumentPtr& document = state_.document();
    if (!document) return run_.setModel(nullptr, 0, nullptr, {});
    run_.setModel(document->model, document->entry.root, document->signature(), document->dims);
  });
  connect(&state, &GraphState::selectionChanged, this, &RunLink::passSelection);
  connect(&run, &RunState::marksAdded, this,
          [this](const std::vector<TensorMark>& marks) { state_.addMarks(marks, run_.generatesInputs()); });
  connect(&run, &RunState::failedAt, this, &RunLink::selectFailed);
  connect(&run, &RunState::invalidated, &state, &GraphState::clearMarks);
}

void RunLink::passSelection() {
  if (state_.document()) run_.setSelection(state_.document()->resultsOf(state_.selection()));
}

void RunLink::runSelection() {
  passSelection();
  run_.runSelection();
}

void RunLink::showWeight(const std::string& name, const Weight& weight, const Quantization& quantization) {
  run_.show({{name, weight, quantization, "stored in the model"}});
}

void RunLink::showStored(const Document& document, const TensorRef& tensor) {
  const TensorRef source = document.sourceOf(tensor);
  const ValueInfo& value = valueAt(*document.model, source);
  if (value.weight) return showWeight(document.nameOf(source), *value.weight, value.quantization);
  if (&document != state_.document().get()) return;  // Only one model is run.
  run_.setSelection({tensor});
  run_.runSelection();
}

void RunLink::offerFeed(const NodeRef& node) {
  const Document& document = *state_.document();
  const std::vector<TensorRef> outputs = outputsOf(*document.model, node);
  for (const TensorRef& output : outputs) {
    if (outputs.size() == 1 || !document.consumers[node.scope.graph()][output.value].empty())
      run_.offerFeed(output);
  }
}

void RunLink::selectFailed(const std::string& name) {
  const DocumentPtr document = state_.document();
  std::vector<NodeRef> named;
  for (const Scope& scope : document->scopes) {
    if (scope.root != document->entry.root || !name.starts_with(scopePrefix(*document->model, scope)))
      continue;
    for (NodeRef node{scope, 0}; node.node < std::ssize(document->model->graphs[scope.graph()].nodes);
         ++node.node) {
      if (qualifiedName(*document->model, node) == name) named.push_back(node);
    }
  }
  if (named.size() == 1) state_.reveal(named[0]);
}

}  // namespace opscope::gui
