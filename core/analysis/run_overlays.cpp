#include "analysis/run_overlays.h"

#include "analysis/overlays/overlay_sources.h"

namespace opscope {

using diagram::Overlay;

Overlay planOverlay(const ExecutionPlan& plan) {
  Overlay overlay = {.title = diagram::groupsTitle(plan.groups.size())};
  size_t colored = 0;
  for (size_t i = 0; i < plan.groups.size(); ++i) {
    const std::vector<NodeRef>& nodes = plan.groups[i].nodes;
    const auto color = nodes.size() > 1 ? std::optional(diagram::distinctColor(colored++)) : std::nullopt;
    for (const NodeRef& node : nodes)
      overlay.entries.push_back({.node = node, .color = color, .text = "Group " + std::to_string(i + 1)});
  }
  return overlay;
}

Overlay profileOverlay(const Profile& profile) {
  Overlay overlay = {.title = "opscope's own time", .unit = Overlay::Unit::Milliseconds};
  for (const auto& [node, cost] : profile.nodes) overlay.entries.push_back({node, cost.seconds * 1000});
  return overlay;
}

}  // namespace opscope
