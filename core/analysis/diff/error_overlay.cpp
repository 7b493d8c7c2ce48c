#include "analysis/diff/error_overlay.h"

#include <cmath>

#include "analysis/diff/wording.h"
#include "analysis/run_overlays.h"
#include "base/error.h"

namespace opscope {
namespace {

std::optional<NodeRef> guiltyNode(const Comparison& comparison, ModelSide side) {
  if (!comparison.firstDivergence) return std::nullopt;
  const NodeRef& node = side == ModelSide::A ? comparison.firstDivergence->a : comparison.firstDivergence->b;
  return node.node == noId ? std::nullopt : std::optional(node);
}

}  // namespace

diagram::Overlay errorOverlay(const Comparison& comparison, ModelSide side) {
  using diagram::rgb;
  diagram::Overlay overlay{
      .title = "Own error",
      .unit = diagram::Overlay::Unit::Share,
      .rollUp = diagram::Overlay::RollUp::Maximum,
      .thresholds = {{1e-4, rgb(0xcfe8d5)}, {1e-2, rgb(0xfdf0c2)}, {0.1, rgb(0xfdb863)}, {1, rgb(0xe8602c)}},
      .adapts = true};
  std::map<NodeRef, double> errors;
  for (const TensorPair& pair : comparison.pairs) {
    const std::optional<NodeRef>& node = side == ModelSide::A ? pair.nodeA : pair.nodeB;
    const double error = pair.holdsStrings ? pair.own.changed : pair.own.relative();
    if (node) errors[*node] = std::max(errors[*node], std::min(error, 1.0));
  }
  const std::optional<NodeRef> guilty = guiltyNode(comparison, side);
  if (guilty)
    overlay.entries.push_back({*guilty, errors.contains(*guilty) ? errors.at(*guilty) : 1, rgb(0xa31621),
                               comparison.verdict == Verdict::Degraded ? "main cause" : "at fault"});
  for (const auto& [node, error] : errors) {
    if (node != guilty) overlay.entries.push_back({node, error, {}, {}});
  }
  return overlay;
}

std::string errorPictureAsSvg(const Comparison& comparison, const ModelPtr& model, const Signature* signature,
                              ModelSide side, const Task& task) {
  diagram::Overlay overlay = errorOverlay(comparison, side);
  // A picture travels alone, so it says the verdict itself.
  overlay.title = fmt::format("Verdict: {}{}. {}", nameOf(comparison.verdict),
                              comparison.generatedInputs ? " (generated inputs)" : "", overlay.title);
  return overlayPictureAsSvg(overlay, model, signature, guiltyNode(comparison, side).value_or(NodeRef()),
                             task);
}

}  // namespace opscope
