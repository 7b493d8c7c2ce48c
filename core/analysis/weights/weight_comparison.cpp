#include "analysis/weights/weight_comparison.h"

#include <algorithm>
#include <set>

#include "analysis/diff/causes.h"
#include "analysis/diff/wording.h"
#include "analysis/weights/figures.h"
#include "analysis/weights/measured_pair.h"
#include "analysis/weights/name_pairing.h"
#include "base/text.h"
#include "formats/formats.h"
#include "tensor/block_codec.h"
#include "tensor/buffers.h"

namespace opscope {
namespace {

// An exporter renames, transposes and folds weights, unless it keeps the module's own state.
bool mayBeRewritten(const Model& model) {
  return hasGraph(model) &&
         std::ranges::all_of(model.graphs[0].values, &std::string::empty, &ValueInfo::stateName);
}

Precision precisionAfter(const WeightChange& change) {
  if (change.quantizedTo == nullptr) return precisionOf(change.roundedTo);
  return change.quantizedTo->bits < 8 ? Precision::FewBits : Precision::Quantized;
}

class WeightComparer {
 public:
  WeightComparer(const Model& a, const Model& b, const Policy& policy) : a_(a), b_(b), policy_(policy) {}

  WeightComparison compare(const NamePairing& pairing, const Task& task) {
    Comparison& comparison = result_.comparison;
    comparison.notes = pairing.notes;
    for (const ValueId value : pairing.onlyA) comparison.unpairedA.push_back({{}, value});
    for (const ValueId value : pairing.onlyB) comparison.unpairedB.push_back({{}, value});
    std::vector<MeasuredWeights> measured = measure(pairing, task);
    doubtHiddenRounding(measured);
    for (MeasuredWeights& one : measured) judge(one);
    std::ranges::stable_sort(measured, std::greater(), [](const MeasuredWeights& one) {
      return std::tuple(one.verdict, one.change.kind != WeightChange::Kind::Equal, one.pair.total.relative());
    });
    for (const MeasuredWeights& one : measured) {
      comparison.pairs.push_back(one.pair);
      result_.changes.push_back(one.change);
      comparison.verdict = std::max(comparison.verdict, one.verdict);
    }
    comparison.tolerance = describeTolerance();
    result_.uncompared = std::ssize(uncompared_);
    conclude();
    return std::move(result_);
  }

 private:
  std::vector<MeasuredWeights> measure(const NamePairing& pairing, const Task& task) {
    const BufferReuse reuse;
    ScanProgress progress(task, "Comparing the tensors");
    for (const auto& pair : pairing.pairs) progress.expect(*a_.graphs[0].values[pair.first].weight);
    std::vector<MeasuredWeights> measured;
    std::vector<std::string> withNan;
    for (const auto& [inA, inB] : pairing.pairs) {
      const TensorRef a = {{}, inA}, b = {{}, inB};
      const std::string name = inQuotes(qualifiedName(a_, a));
      progress.begin(*valueAt(a_, a).weight);
      try {
        const Tensor ofA = withContext("A", [&] { return comparedValues(a_, a); });
        const Tensor ofB = withContext("B", [&] { return comparedValues(b_, b); });
        MeasuredWeights one = measureWeights(ofA, ofB, policy_);
        findQuantizing(*valueAt(a_, a).weight, *valueAt(b_, b).weight, ofA, one);
        one.pair.a = a;
        one.pair.b = b;
        if (one.pair.total.bothNan > 0) withNan.push_back(name);
        measured.push_back(std::move(one));
      } catch (const Error& error) {
        uncompared_.push_back(fmt::format("{}: {}", name, error.what()));
      }
    }
    const auto note = [&](std::string_view start, const std::vector<std::string>& items) {
      if (items.empty()) return;
      result_.comparison.notes.push_back(
          fmt::format("{} {}{}", start, items[0],
                      items.size() > 1 ? fmt::format("; likewise {} more", items.size() - 1) : ""));
    };
    note("both files hold NaN or Inf at the same places in", withNan);
    note("not compared:", uncompared_);
    return measured;
  }

  // A float32 tensor of ones is also the bfloat16 rounding of one that has begun to train. So rounding that
  // no type shows counts only where some tensor leaves no doubt of it.
  static void doubtHiddenRounding(std::vector<MeasuredWeights>& measured) {
    std::set<std::string> proven;
    for (const MeasuredWeights& one : measured) {
      if (one.provesRounding) proven.insert(one.change.text);
    }
    for (MeasuredWeights& one : measured) {
      if (one.isRoundingHidden && !proven.contains(one.change.text))
        one.change = {WeightChange::Kind::Changed, DType::Unknown, "changed"};
    }
  }

  void judge(MeasuredWeights& one) {
    using enum WeightChange::Kind;
    const Difference& figures = one.pair.total;
    const Precision precision = precisionAfter(one.change);
    const double bound = policy_.boundOn(precision);
    const bool isWithin = (policy_.choosesElements() ? figures.withinElements : true) &&
                          ((policy_.choosesElements() && !policy_.maxError) || figures.relative() <= bound);
    if (one.change.kind == Rounded) {
      one.verdict = !isWithin                      ? Verdict::Degraded
                    : precision == Precision::Full ? Verdict::Same
                                                   : Verdict::Close;
    } else if (one.change.kind == Changed || one.change.kind == Reshaped) {
      // The figures leave out what looks like a mask, so an error of 0 is no measure of a change.
      const bool isAllowed = (policy_.maxError || policy_.choosesElements()) && one.change.kind == Changed &&
                             !one.isLabel && figures.error > 0 && isWithin;
      one.verdict = isAllowed ? Verdict::Close : Verdict::Diverges;
    }
    one.pair.totalIsWithin = one.pair.ownIsWithin = one.verdict <= Verdict::Close;
    one.pair.own = figures;
    result_.comparison.precision = std::max(result_.comparison.precision, precision);
  }

  std::string describeTolerance() const {
    std::vector<std::string> parts;
    if (policy_.maxError) parts.push_back(percent(*policy_.maxError) + " of each tensor's size");
    if (policy_.choosesElements()) parts.push_back(policy_.describe(Precision::Full));
    return parts.empty() ? "rounding to a narrower type" : joined(parts, ", and ");
  }

  void conclude() {
    Comparison& comparison = result_.comparison;
    const size_t onlyA = comparison.unpairedA.size(), onlyB = comparison.unpairedB.size();
    const bool differs = comparison.verdict >= Verdict::Degraded;
    // An exporter folds what is missing into what is left, so then even a difference proves nothing.
    const bool isRewritten = (mayBeRewritten(b_) && onlyA > 0) || (mayBeRewritten(a_) && onlyB > 0);
    const size_t onlyInGraph = (hasGraph(a_) ? onlyA : 0) + (hasGraph(b_) ? onlyB : 0);
    if (isRewritten) {
      result_.refusal = fmt::format(
          "{} tensors of A and {} of B have no namesake, and a graph's weights may be renamed, transposed or "
          "folded together; choose those to compare with --node",
          onlyA, onlyB);
    } else if (!differs && onlyInGraph > 0 && onlyInGraph == onlyA + onlyB) {
      result_.refusal = fmt::format(
          "the rest agree, but {} tensors are only in the graph: they may be constants that no "
          "state dict holds; choose those to compare with --node",
          onlyInGraph);
    } else if (differs && (comparison.verdict == Verdict::Diverges || onlyA + onlyB == 0)) {
      comparison.firstDivergence = explainFirstPair();
    } else if (onlyA + onlyB > 0) {
      comparison.verdict = Verdict::Diverges;
      comparison.firstDivergence = {.reason = onlyA > 0 ? "it is only in A" : "it is only in B"};
    } else if (!uncompared_.empty()) {
      result_.refusal =
          fmt::format("{} of the tensors could not be compared; {}", uncompared_.size(), uncompared_[0]);
    }
  }

  Divergence explainFirstPair() const {
    const TensorPair& pair = result_.comparison.pairs[0];
    const WeightChange& change = result_.changes[0];
    const Difference& figures = pair.total;
    Divergence first = {.reason = change.text, .pair = 0};
    if (change.kind != WeightChange::Kind::Reshaped && figures.error > 0 &&
        std::isfinite(figures.relative())) {
      first.reason += fmt::format(": {} of its values differ, by {} of its size and by up to {:.3g}",
                                  percent(figures.changed), percent(figures.relative()), figures.largest);
    }
    if (change.kind == WeightChange::Kind::Rounded) {
      if (figures.vanished > 0)
        first.causes.push_back(percent(figures.vanished) + " of its values become zero");
    } else if (figures.error < HUGE_VAL || change.kind == WeightChange::Kind::Reshaped) {
      const Tensor a = comparedValues(a_, pair.a), b = comparedValues(b_, pair.b);
      const std::optional<std::string> cause =
          a.size() == b.size() ? compareConstants(a, b, Precision::Full, {}) : std::nullopt;
      if (cause && !cause->starts_with("differs by")) first.causes.push_back("it " + *cause);
    }
    return first;
  }

  const Model& a_;
  const Model& b_;
  const Policy& policy_;
  WeightComparison result_;
  std::vector<std::string> uncompared_;
};

}  // namespace

Tensor comparedValues(const Model& model, const TensorRef& tensor) {
  const ValueInfo& value = valueAt(model, tensor);
  const Tensor stored = asRealParts(value.weight->load());
  if (!isReal(stored.dtype())) unsupported("{} tensors are not compared", dtypeName(stored.dtype()));
  return value.quantization.empty() ? stored : dequantize(stored, value.quantization);
}

WeightComparison compareWeights(const Model& a, const Model& b, const TensorChoice& choice,
                                const Policy& policy, const Task& task) {
  const NamePairing pairing = pairByName(a, b, choice);
  if (pairing.pairs.empty()) {
    const auto example = [](const Model& model, const std::vector<ValueId>& values) {
      return values.empty() ? "none" : inQuotes(model.graphs[0].valueName(values[0]));
    };
    unsupported(
        "weights without a graph are compared by name, and no name is in both files: A has {} and B has {}",
        example(a, pairing.onlyA), example(b, pairing.onlyB));
  }
  return WeightComparer(a, b, policy).compare(pairing, task);
}

}  // namespace opscope
