#include "analysis/value_origin.h"

#include <algorithm>
#include <cmath>

#include "analysis/nan/element_trace.h"
#include "analysis/tensor_stream.h"
#include "engine/executor.h"
#include "engine/primitive_traits.h"

#include "tensor/flat_index.h"

namespace opscope {
namespace {

// Follows an element back through the primitives of one node, as far as the node's inputs.
class OriginTracer {
 public:
  OriginTracer(Session& session, const Task& task) : session_(session), task_(task) {}

  ValueOrigin explain(const TensorRef& tensor, int64_t flatIndex) {
    const Tensor whole = session_.run({tensor}, task_)[0];
    if (!isReal(whole.dtype()) || flatIndex >= whole.size()) unsupported("only a real number can be traced");
    const Element element{session_.lower(tensor, task_), flatIndex, whole.at(flatIndex)};
    origin_ = {.index = unflatten(whole.shape(), flatIndex), .value = element.value};
    const Instruction& producer = program().producer(element.slot);
    if (producer.origin < 0 || familyOf(producer.primitive) == Family::Load) return origin_;
    const Session::Step step = session_.step(producer.origin);
    origin_.node = step.node;
    const std::vector<ValueId>& inputs = nodeAt(session_.model(), step.node).inputs;
    for (size_t i = 0; i < step.inputSlots.size(); ++i)
      inputs_.try_emplace(step.inputSlots[i], TensorRef{step.node.scope, inputs[i]});
    for (const ValueOrigin::Term& term : follow(element, true)) {
      const auto isSame = [&](const ValueOrigin::Term& other) {
        return std::ranges::equal(term.sources, other.sources, [](const auto& a, const auto& b) {
          return a.tensor == b.tensor && a.flatIndex == b.flatIndex;
        });
      };
      if (std::ranges::none_of(origin_.terms, isSame)) origin_.terms.push_back(term);
    }
    return origin_;
  }

 private:
  const Program& program() const { return session_.program(); }

  bool isStored(Slot slot) const {
    const auto isGiven = [&](Slot other) {
      return holds<prim::Input, prim::Random>(program().producer(other).primitive);
    };
    return !isGiven(slot) && nearestAncestors(program(), slot, isGiven).empty();
  }

  ValueOrigin::Source sourceOf(const Element& element) const {
    const TensorRef& tensor = inputs_.at(element.slot);
    bool isReachable = false;
    try {
      isReachable = session_.lower(tensor, task_) == element.slot;
    } catch (const Error& error) {
      if (error.isOfTheMachine()) throw;  // Any other says that it has no such iteration.
    }
    return {tensor,
            unflatten(toInts(*program().type(element.slot).shape), element.index),
            element.index,
            element.value,
            isStored(element.slot),
            isReachable};
  }

  // Only the first sum on the way is spread out into several terms.
  std::vector<ValueOrigin::Term> follow(const Element& element, bool spreads) {
    constexpr size_t mostTerms = 6;
    constexpr int mostSteps = 300;
    if (inputs_.contains(element.slot)) return {{{sourceOf(element)}}};
    if (++steps_ > mostSteps) {
      origin_.isRough = true;
      return {};
    }
    const auto [operands, isNew] = operands_.try_emplace(element.slot);
    if (isNew)
      operands->second = session_.executor().evaluate(program().producer(element.slot).operands, task_);
    const Terms terms = termsOf(element, program(), operands->second, spreads ? mostTerms : 1);
    origin_.isRough = origin_.isRough || terms.isRough;
    if (spreads) origin_.termCount = std::max(origin_.termCount, terms.count);
    std::vector<ValueOrigin::Term> found;
    for (const std::vector<Element>& factors : terms.largest) {
      if (factors.size() == 1) {
        for (ValueOrigin::Term& inner : follow(factors[0], spreads && terms.count == 0))
          found.push_back(std::move(inner));
        continue;
      }
      ValueOrigin::Term& term =
          found.emplace_back(ValueOrigin::Term{{}, factors[0].value * factors[1].value});
      for (const Element& factor : factors) {
        if (const std::vector<ValueOrigin::Term> inner = follow(factor, false);
            !inner.empty() && !inner[0].sources.empty())
          term.sources.push_back(inner[0].sources[0]);
      }
    }
    return found;
  }

  Session& session_;
  const Task& task_;
  std::map<Slot, TensorRef> inputs_;
  std::map<Slot, std::vector<Tensor>> operands_;
  int steps_ = 0;
  ValueOrigin origin_;
};

}  // namespace

std::optional<ValueOrigin::Source> ValueOrigin::mainSource() const {
  std::optional<Source> main;
  for (const Term& term : terms) {
    for (const Source& source : term.sources) {
      if (!source.isReachable) continue;
      if (!std::isfinite(value) && !std::isfinite(source.value)) return source;
      if (!main || (main->isStored && !source.isStored)) main = source;
    }
  }
  return main;
}

ValueOrigin explainValue(Session& session, const TensorRef& tensor, int64_t flatIndex, const Task& task) {
  return OriginTracer(session, task).explain(tensor, flatIndex);
}

}  // namespace opscope
