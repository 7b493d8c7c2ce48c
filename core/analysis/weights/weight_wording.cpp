#include <algorithm>

#include "analysis/weights/weight_comparison.h"
#include "base/text.h"

namespace opscope {
namespace {

// " Tensors: 3 changed, 269 equal, 1 only in A."
std::string tallyOf(const WeightComparison& weights) {
  const Comparison& comparison = weights.comparison;
  const auto count = [&](WeightChange::Kind kind) {
    return std::ranges::count(weights.changes, kind, &WeightChange::kind);
  };
  using enum WeightChange::Kind;
  std::vector<std::string> parts;
  const auto add = [&](int64_t number, std::string_view what) {
    if (number > 0) parts.push_back(fmt::format("{} {}", number, what));
  };
  add(count(Changed), "changed");
  add(count(Reshaped), "reshaped");
  add(count(Rounded), "rounded");
  add(count(Retyped), "equal in another type");
  add(count(Equal), "equal");
  add(weights.uncompared, "not compared");
  add(std::ssize(comparison.unpairedA), "only in A");
  add(std::ssize(comparison.unpairedB), "only in B");
  return parts.empty() ? "" : fmt::format(" Tensors: {}.", joined(parts, ", "));
}

std::string_view verdictOn(const WeightComparison& weights) {
  const Comparison& comparison = weights.comparison;
  if (!weights.refusal.empty()) return "No verdict: not all could be compared.";
  switch (comparison.verdict) {
    case Verdict::Same: return "Same: the weights agree within the rounding of float32.";
    case Verdict::Close:
      return std::ranges::count(weights.changes, WeightChange::Kind::Changed, &WeightChange::kind) > 0
                 ? "Close: every change is within the tolerance that was given."
                 : "Close: the weights differ only by rounding to a narrower type.";
    case Verdict::Degraded: return "Degraded: rounding has moved a tensor past its bound.";
    case Verdict::Diverges: break;
  }
  return comparison.firstDivergence->pair ? "Diverges: the weights differ by more than rounding."
                                          : "Diverges: the files do not hold the same tensors.";
}

}  // namespace

std::vector<Finding> findingsOf(const WeightComparison& weights, const Model& a, const Model& b) {
  const Comparison& comparison = weights.comparison;
  const Finding verdict = {{fmt::format("{}{}", verdictOn(weights), tallyOf(weights))}};
  const std::optional<Divergence>& first = comparison.firstDivergence;
  if (!first || !first->pair) return {verdict};
  const TensorPair& pair = comparison.pairs[*first->pair];
  const std::string inA = qualifiedName(a, pair.a), inB = qualifiedName(b, pair.b);
  Finding largest = {
      {"Differs most"},
      {{inQuotes(inA) + (inA == inB ? "" : " and " + inQuotes(inB)), pair.a}, {first->reason}}};
  for (const std::string& cause : first->causes) largest.details.push_back({"Why: " + cause});
  return {verdict, largest};
}

}  // namespace opscope
