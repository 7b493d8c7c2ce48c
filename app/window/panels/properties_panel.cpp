#include "window/panels/properties_panel.h"

#include <QScrollBar>

namespace opscope::gui {

PropertiesPanel::PropertiesPanel(GraphState& state, GraphState& other) : state_(state), other_(other) {
  setObjectName("properties");
  setAccessibleName(tr("Properties"));
  connect(this, &PropertyView::followed, this,
          [this](const SheetLink& link) { Q_EMIT followedIn(*described_, link); });
  for (const GraphState* graph : {&state, &other})
    connect(graph, &GraphState::selectionChanged, this, &PropertiesPanel::showSheet);
  connect(&state, &GraphState::marksChanged, this, [this] {
    const int position = verticalScrollBar()->value();
    showSheet();
    verticalScrollBar()->setValue(position);
  });
}

void PropertiesPanel::showSheet() {
  const auto nodeIn = [](const GraphState& graph) {
    return graph.selection().size() == 1 ? std::get_if<NodeRef>(graph.selection().data()) : nullptr;
  };
  described_ = state_.selection().empty() && !other_.selection().empty() ? &other_ : &state_;
  const DocumentPtr& document = described_->document();
  if (!document) return setSheet({});
  if (nodeIn(state_) != nullptr && nodeIn(other_) != nullptr)
    return setSheet(comparedProperties(*document, *nodeIn(state_), *other_.document(), *nodeIn(other_)));
  setSheet(described_->selection().empty()
               ? modelProperties(*document)
               : selectionProperties(*document, described_->selection(), described_->marks()));
}

}  // namespace opscope::gui
