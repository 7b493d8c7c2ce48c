#include "gui/models/overlay_sources.h"

#include <set>

namespace opscope::gui {
namespace {

using diagram::Overlay;

// Calls are left out: the nodes inside them have entries of their own.
Overlay countPerNode(const Document& document, std::string title,
                     const std::function<double(const NodeRef&)>& count) {
  Overlay overlay{.title = std::move(title), .unit = Overlay::Unit::Count};
  for (diagram::ItemId item = 0; item < std::ssize(document.tree->items); ++item) {
    const std::optional<NodeRef> node = document.tree->nodeRef(item);
    if (!node || !nodeAt(*document.model, *node).calledGraphs().empty()) continue;
    if (const double value = count(*node); value > 0) overlay.entries.push_back({*node, value});
  }
  return overlay;
}

// A weight that several nodes share counts for the first, so that groups add up.
Overlay parameters(const Document& document, const Task& /*task*/) {
  std::set<std::pair<GraphId, ValueId>> counted;
  return countPerNode(document, "Parameters", [&](const NodeRef& node) {
    double elements = 0;
    for (const ValueId input : nodeAt(*document.model, node).inputs) {
      if (input == noId) continue;
      const TensorRef source = document.sourceOf({node.scope, input});
      const ValueInfo& value = valueAt(*document.model, source);
      const Dim size = document.typeOf(source).elementCount();
      if ((value.weight || value.isVariable()) && size.isInteger() &&
          counted.emplace(source.scope.graph(), source.value).second) {
        elements += static_cast<double>(size.value());
      }
    }
    return elements;
  });
}

Overlay flops(const Document& document, const Task& /*task*/) {
  return countPerNode(document, "FLOPs", [&](const NodeRef& node) { return document.flopsOf(node); });
}

}  // namespace

const std::vector<OverlaySource>& overlaySources() {
  static const std::vector<OverlaySource> sources{{"Parameters", parameters}, {"FLOPs", flops}};
  return sources;
}

}  // namespace opscope::gui
