#include "analysis/diff/wording.h"

#include <array>
#include <cmath>

#include "analysis/source_statements.h"
#include "model/describe.h"
#include "model/traceback.h"

namespace opscope {

std::string nameOf(Verdict verdict) {
  return std::array{"same", "close", "degraded", "diverges"}.at(static_cast<size_t>(verdict));
}

const char* nameOf(Certainty certainty) {
  return std::array{"sure", "likely", "by position"}.at(static_cast<size_t>(certainty));
}

std::string moduleOfPair(const TensorPair& pair, const Model& a, const Model& b) {
  const std::string inA = pair.nodeA ? moduleLabel(a, *pair.nodeA) : "";
  return inA.empty() && pair.nodeB ? moduleLabel(b, *pair.nodeB) : inA;
}

std::string percent(double share) {
  if (!std::isfinite(share)) return "more than any share";
  return share >= 1 && share < 1e4 ? fmt::format("{:.0f}%", 100 * share)
                                   : fmt::format("{:.3g}%", 100 * share);
}

namespace {

std::string describeVerdict(const Comparison& comparison) {
  constexpr std::array sentences = {"Same: the models agree within the rounding of float32.",
                                    "Close: no node is at fault, and every output is within its bound.",
                                    "Degraded: no node is at fault, but an output is past its bound.",
                                    "Diverges: a node is at fault."};
  std::string text = sentences.at(static_cast<size_t>(comparison.verdict));
  if (comparison.uncomparedOutputs > 0)
    text += fmt::format(" Outputs that could not be compared, and do not count: {}.",
                        comparison.uncomparedOutputs);
  if (comparison.samples > 1) text += fmt::format(" This is the worst of {} samples.", comparison.samples);
  if (comparison.generatedInputs) text += " The inputs were generated; real ones may show more.";
  return text;
}

// "'y': error 3.1%, within the bound of 10%; as logits, ..."
std::string describeOutput(const OutputReport& output) {
  std::string text =
      inQuotes(output.nameA) + (output.nameB == output.nameA ? "" : " and " + inQuotes(output.nameB)) + ": ";
  if (!output.error)
    return text + fmt::format("the shapes are {} and {}", toString(output.shapeA), toString(output.shapeB));
  const OutputError& error = *output.error;
  text += error.whole == 0             ? "equal"
          : error.isLabel              ? percent(error.whole) + " of the labels changed"
          : std::isfinite(error.whole) ? "error " + percent(error.whole)
                                       : "infinite error";
  if (error.worstPart)
    text += fmt::format(", but {} in {}", percent(error.worstPart->error), error.worstPart->where);
  if (output.bound > 0 && error.whole > 0) {
    text += fmt::format(", {} the bound of {}", error.worst() <= output.bound ? "within" : "past",
                        percent(output.bound));
    if (error.worstPart && error.worstPart->weight < 1)
      text += fmt::format(" ({} for one slice)", percent(output.bound / error.worstPart->weight));
  }
  if (!output.agrees && !error.isLabel && (output.bound == 0 || error.worst() <= output.bound))
    text += ", past --rtol and --atol";
  if (error.logits && error.whole > 0)
    text += fmt::format("; as logits, top-1 agreement {} and KL divergence {:.2g}",
                        percent(error.logits->sameTop), error.logits->divergence);
  return text;
}

Statement describeBlamed(const Model& model, const NodeRef& node, ModelSide side) {
  const std::string label = side == ModelSide::A ? "A: " : "B: ";
  if (node.node == noId) return {label + "an input or a stored tensor"};
  return {label + describeNode(model, node), node, side};
}

}  // namespace

ModelSide originSide(const Divergence& divergence, const Model& a, const Model& b) {
  const auto tells = [](const Model& model, const NodeRef& node) {
    return std::pair(sourceLineOf(tracebackOf(model, node)).has_value(),
                     modulePathOf(model, node).has_value());
  };
  return tells(b, divergence.b) > tells(a, divergence.a) ? ModelSide::B : ModelSide::A;
}

std::vector<Finding> findingsOf(const Comparison& comparison, const Model& a, const Model& b) {
  Finding verdict{{describeVerdict(comparison)}};
  for (const OutputReport& output : comparison.outputs) verdict.details.push_back({describeOutput(output)});
  const std::optional<Divergence>& first = comparison.firstDivergence;
  if (!first) return {verdict};
  Finding culprit{{comparison.verdict == Verdict::Degraded ? "Contributes most" : "First divergence"},
                  {describeBlamed(a, first->a, ModelSide::A), describeBlamed(b, first->b, ModelSide::B)}};
  for (Statement& source : originSide(*first, a, b) == ModelSide::A ? sourceStatements(a, first->a)
                                                                    : sourceStatements(b, first->b))
    culprit.details.push_back(std::move(source));
  culprit.details.push_back({first->reason});
  for (const std::string& cause : first->causes) culprit.details.push_back({"Why: " + cause});
  return {verdict, culprit};
}

}  // namespace opscope
