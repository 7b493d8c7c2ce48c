#include "formats/lowering/control/control_flow.h"

#include "base/limits.h"

namespace opscope {
namespace {

Values joinAll(Builder& b, Values values, const Values& others) {
  if (values.size() != others.size()) {
    malformed("one path gives {} values, and another {}", values.size(), others.size());
  }
  for (size_t i = 0; i < values.size(); ++i) values[i] = joinValues(b, values[i], others[i]);
  return values;
}

Value joinObjects(Builder& b, Value a, Value other) {
  const auto* joinable = a.as<JoinableObject>();
  if (joinable == nullptr || other.object() == nullptr) return a.type() == TensorType() ? a : b.unknown({});
  std::shared_ptr<const Object> joined = joinable->join(*other.object());
  return joined ? b.object(std::move(joined)) : a;
}

// The elements that are known of a small integer tensor.
Dims knownElements(Builder& b, Value x) {
  constexpr int64_t longestShape = limits::tensorRank;
  const bool shapeLike = x.type().isConcrete() && isReal(x.dtype()) && x.size().value() <= longestShape;
  return shapeLike && !isFloat(x.dtype()) ? b.dims(x) : Dims();
}

bool hasKnownContent(Builder& b, Value x) { return x.size().differsFrom(0) && b.tryEvaluate(x).has_value(); }

}  // namespace

Value joinValues(Builder& b, Value a, Value other) {
  if (a == other || !a || !other) return a ? a : other;
  if (a.object() != nullptr || other.object() != nullptr) return joinObjects(b, a, other);
  const TensorType type = commonType(a.type(), other.type());
  Dims elements = type == a.type() && type == other.type() ? knownElements(b, a) : Dims();
  if (elements.empty()) return type == a.type() && !hasKnownContent(b, a) ? a : b.unknown(type);
  const Dims others = knownElements(b, other);
  bool changed = false;
  for (size_t i = 0; i < elements.size(); ++i) {
    changed = changed || (!elements[i].isUnknown() && elements[i] != others[i]);
    if (elements[i] != others[i]) elements[i] = Dim::unknown();
  }
  return changed ? b.reshape(b.fromDims(elements, type.dtype), *type.shape) : a;
}

std::optional<bool> truthOf(Builder& b, Value condition) {
  if (condition.size().differsFrom(1)) {
    malformed("a condition must have one element, but is {}", condition.type().toString());
  }
  const std::optional<Tensor> value = b.tryEvaluate(condition);
  return value ? std::optional(value->at(0) != 0) : std::nullopt;
}

Values lowerBranches(Builder& b, const NodeView& node, std::optional<size_t> choice,
                     const std::vector<GraphId>& branches, const Values& arguments) {
  if (choice.value_or(0) >= branches.size()) malformed("there is no branch {}", choice.value_or(0));
  Values results = node.call(branches[choice.value_or(0)], arguments);
  for (size_t i = 1; !choice && i < branches.size(); ++i)
    results = joinAll(b, results, node.call(branches[i], arguments));
  return results;
}

void refuseEndlessLoop() {
  overLimit("the loop has not ended after {} iterations, which is the limit", limits::loopIterations);
}

Values lowerLoop(Builder& b, Values state, const std::function<std::optional<bool>(const Values&)>& proceed,
                 const std::function<Values(const Values&)>& step) {
  for (int64_t iteration = 0;; ++iteration) {
    const std::optional<bool> again = proceed(state);
    if (b.running() && !again.value_or(false)) return state;
    if (iteration == limits::loopIterations) refuseEndlessLoop();
    Values next = step(state);
    if (!b.running()) {
      // Each round can only forget something, so a state that holds for every iteration is soon found.
      next = joinAll(b, state, next);
      if (next == state) return state;
    }
    state = std::move(next);
  }
}

}  // namespace opscope
