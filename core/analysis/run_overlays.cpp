#include "analysis/run_overlays.h"

#include "analysis/overlays/overlay_sources.h"

#include "diagram/writers.h"
#include "runner/inputs.h"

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

std::string overlayPictureAsSvg(const diagram::Overlay& overlay, const ModelPtr& model,
                                const Signature* signature, const NodeRef& subject, const Task& task) {
  const GraphId root = rootGraph(signature);
  const Inference inference = inferShapes(*model, root, {}, task);
  const diagram::GroupTreePtr tree = diagram::buildGroupTree(model, root, signature, task);
  diagram::Options options{.noteRow = true};
  if (subject.node != noId && tree->itemOf(subject) != noId) reveal(*tree, tree->itemOf(subject), options);
  const diagram::Diagram drawn = buildDiagram(tree, &inference, options, task);
  const diagram::Shading shading = shade(drawn, overlay);
  return diagram::toSvg({drawn, diagram::lightTheme(), &shading});
}

diagram::Overlay nanOverlay(const NanReport& report) {
  using diagram::rgb;
  diagram::Overlay overlay{.title = "NaN's path", .rollUp = diagram::Overlay::RollUp::Maximum};
  if (!report.culprit) return overlay;
  const NodeRef& culprit = report.culprit->node;
  if (culprit.node != noId) overlay.entries.push_back({culprit, 3, rgb(0xa31621), "starts here"});
  for (const auto& [node, isFinite] : report.path) {
    if (node == culprit) continue;
    overlay.entries.push_back(isFinite ? diagram::Overlay::Entry{node, 1, rgb(0xfdb863), "finite, wrong"}
                                       : diagram::Overlay::Entry{node, 2, rgb(0xe8602c), "NaN or Inf"});
  }
  return overlay;
}

diagram::Overlay changeOverlay(const Model& model, const std::vector<Change>& changes) {
  diagram::Overlay overlay{
      .title = "Change", .unit = Overlay::Unit::Share, .rollUp = Overlay::RollUp::Maximum};
  for (const auto& [tensor, share] : changes) {
    if (const NodeId node = valueAt(model, tensor).producer; node != noId)
      overlay.entries.push_back({{tensor.scope, node}, share, {}, ""});
  }
  return overlay;
}

}  // namespace opscope
