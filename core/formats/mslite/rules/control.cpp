#include <algorithm>
#include <map>

#include "base/limits.h"
#include "formats/lowering/control/tensor_list.h"
#include "formats/mslite/numbering.h"
#include "formats/mslite/rules/loop_memory.h"
#include "formats/mslite/rules/operands.h"
#include "formats/mslite/rules/rules.h"

namespace opscope::mslite {
namespace {

struct BoundGraph {
  GraphId graph = noId;
  Values arguments;
};

// A subgraph with its arguments. Shape inference may only know that it is one of several.
struct Closure : Object {
  std::string kind() const override { return "a closure"; }

  std::vector<BoundGraph> candidates;
  bool called = false;  // By a tail call, which leaves the running to the Call that began the chain.
};

const Closure& closureIn(Builder& b, Value value) {
  if (const auto* closure = value.as<Closure>()) return *closure;
  if (!b.running() && value.type().dtype == DType::Unknown) throw NotKnown();
  unsupported("it is given a tensor, not a closure, as in files from before release 1.3");
}

GraphId checkedGraph(const NodeView& node, std::string_view attribute) {
  const int64_t index = node.integer(attribute);
  if (index < 0 || index >= std::ssize(node.model().graphs)) malformed("the model has no subgraph {}", index);
  return static_cast<GraphId>(index);
}

// The file may store a list that has no elements yet. Its data is their type, their rank, their sizes, and
// their count or -1.
Value listOrValue(Builder& b, const NodeView& node, int index) {
  const ValueInfo& info = node.inputInfo(index);
  if (!info.weight || info.declared.dtype != DType::Variant) return node.rawInput(index);
  const Ints words = info.weight->load().toInts();
  if (words.size() < 3 || words[1] < 0 || words[1] + 2 >= std::ssize(words))
    malformed("its stored tensor list is damaged");
  TensorType element{dtypeFromNumber(words[0])};
  if (words[1] > 0) element.shape = Dims();
  for (int64_t i = 0; i < words[1]; ++i)
    element.shape->push_back(words[2 + i] < 0 ? Dim::unknown() : words[2 + i]);
  return TensorList::ofLength(std::max<int64_t>(words[words[1] + 2], 0), element).toValue(b);
}

const TensorList& listInput(Builder& b, const NodeView& node) {
  return TensorList::from(node.read(listOrValue(b, node, 0)));
}

Values lowerPartial(Builder& b, const NodeView& node) {
  BoundGraph bound{checkedGraph(node, "sub_graph_index"), node.rawInputs()};
  const Graph& callee = node.model().graphs[bound.graph];
  for (int i = 0; i < std::min<int>(node.inputCount(), static_cast<int>(callee.inputs.size())); ++i) {
    // A compressed weight reaches a subgraph that expects floats as its real values. MindIR's Partial
    // passes float16 on as it is.
    const ValueInfo& given = node.inputInfo(i);
    const bool compressed =
        given.weight && (!given.quantization.empty() || given.weight->dtype() == DType::Float16);
    const bool expands =
        compressed && node.op() == "PartialFusion" && callee.values[callee.inputs[i]].quantization.empty();
    bound.arguments[i] = expands ? real(node, i) : listOrValue(b, node, i);
  }
  auto closure = std::make_shared<Closure>();
  closure->candidates.push_back(std::move(bound));
  return {b.object(closure)};
}

// Input `choice`; without a choice, any of the inputs after the first.
Values chooseClosure(Builder& b, const NodeView& node, std::optional<int> choice) {
  node.ignoreInputsFrom(1);
  auto chosen = std::make_shared<Closure>();
  for (int i = choice.value_or(1); i <= choice.value_or(node.inputCount() - 1); ++i) {
    const std::vector<BoundGraph>& candidates = closureIn(b, node.input(i)).candidates;
    chosen->candidates.insert(chosen->candidates.end(), candidates.begin(), candidates.end());
    if (chosen->candidates.size() > node.graph().nodes.size()) throw NotKnown();
  }
  return {b.object(chosen)};
}

Values lowerSwitch(Builder& b, const NodeView& node) {
  const std::optional<bool> truth = truthOf(b, node.input(0));
  return chooseClosure(b, node, truth ? std::optional(*truth ? 1 : 2) : std::nullopt);
}

Values lowerSwitchLayer(Builder& b, const NodeView& node) {
  if (!b.tryEvaluate(node.input(0))) return chooseClosure(b, node, std::nullopt);
  const int64_t index = b.integer(node.input(0));
  if (index < 0 || index >= node.inputCount() - 1) {
    malformed("it is asked for closure {} of {}", index, node.inputCount() - 1);
  }
  return chooseClosure(b, node, static_cast<int>(index) + 1);
}

// The call that a subgraph ended with, or null if it gave its results.
const Closure* tailCallIn(const Values& results) {
  const Closure* closure = results.empty() || !results[0] ? nullptr : results[0].as<Closure>();
  return closure != nullptr && closure->called ? closure : nullptr;
}

Values runChain(const NodeView& node, BoundGraph next) {
  std::map<GraphId, int64_t> visits;
  const LoopMemory memory;
  while (true) {
    // A loop's condition runs once more than its body.
    if (++visits[next.graph] > limits::loopIterations + 1) {
      overLimit("a loop did not end within {} iterations", limits::loopIterations);
    }
    LoopMemory::enter(node.model().graphs[next.graph], next.arguments);
    Values results = node.call(next.graph, next.arguments);
    const Closure* call = tailCallIn(results);
    if (call == nullptr) return results;
    next = call->candidates.at(0);
  }
}

// Widens `known` to hold for `other` too, and says whether that changed it.
bool joinInto(Builder& b, std::optional<Values>& known, const Values& other) {
  if (!known) {
    known = other;
    return true;
  }
  if (known->size() != other.size())
    malformed("its subgraphs pass {} values in one place and {} in another", known->size(), other.size());
  const Values before = *known;
  for (size_t i = 0; i < other.size(); ++i) (*known)[i] = joinValues(b, before[i], other[i]);
  return *known != before;
}

// Visits a subgraph again only when less is known of its arguments than before, which cannot go on for long.
Values inferChain(Builder& b, const NodeView& node, std::vector<BoundGraph> pending) {
  std::map<GraphId, std::optional<Values>> arguments;
  std::optional<Values> joined;
  while (!pending.empty()) {
    const BoundGraph next = std::move(pending.back());
    pending.pop_back();
    std::optional<Values>& known = arguments[next.graph];
    if (!joinInto(b, known, next.arguments)) continue;
    const Values results = node.call(next.graph, known.value_or(Values()));
    if (const Closure* call = tailCallIn(results)) {
      pending.insert(pending.end(), call->candidates.begin(), call->candidates.end());
    } else {
      joinInto(b, joined, results);
    }
  }
  if (!joined) throw NotKnown();
  return *joined;
}

Values lowerCall(Builder& b, const NodeView& node) {
  auto call = std::make_shared<Closure>(closureIn(b, node.input(0)));
  const Values more = node.rawInputs(1);
  for (BoundGraph& bound : call->candidates)
    bound.arguments.insert(bound.arguments.end(), more.begin(), more.end());
  if (!node.has("subgraphs")) {
    call->called = true;
    return Values(node.outputCount(), b.object(call));
  }
  return b.running() ? runChain(node, call->candidates.at(0)) : inferChain(b, node, call->candidates);
}

Values lowerAssert(Builder& b, const NodeView& node) {
  if (truthOf(b, node.input(0)) == false) malformed("its condition is false");
  return node.rawInputs();
}

Values lowerListFromTensor(Builder& b, const NodeView& node) {
  node.ignoreInputs({1});  // The shape of an element.
  return {TensorList::unstack(real(node, 0)).toValue(b)};
}

// A lone -1 stands for any shape.
Shape elementShape(const NodeView& node, int index) {
  Dims dims = dimsInput(node, index);
  if (node.input(index).rank() == 0) return std::nullopt;
  std::replace(dims.begin(), dims.end(), Dim(-1), Dim::unknown());
  return dims;
}

Values lowerListReserve(Builder& b, const NodeView& node) {
  const Dims length = dimsInput(node, 1);
  if (length.size() != 1) malformed("its length has {} elements", length.size());
  const DType dtype = dtypeFromNumber(node.integer(spelled(node, "element_dtype", "elementDType")));
  return {TensorList::ofLength(length[0], {dtype, elementShape(node, 0)}).toValue(b)};
}

Dim listIndex(Builder& b, const NodeView& node) { return b.dims(b.reshape(node.input(1), {1}))[0]; }

Values lowerListGet(Builder& b, const NodeView& node) {
  node.ignoreInputs({2});
  return {listInput(b, node).get(b, listIndex(b, node))};
}

Values lowerListSet(Builder& b, const NodeView& node) {
  const TensorList& list = listInput(b, node);
  const Dim index = listIndex(b, node);
  // Setting the element just past the end appends it.
  const TensorList longer = index.sameAs(list.length()) ? list.resize(index + 1) : list;
  return {longer.set(index, real(node, 2)).toValue(b)};
}

Values lowerListStack(Builder& b, const NodeView& node) {
  node.ignoreInputs({1});
  return {listInput(b, node).stack(b)};
}

}  // namespace

void addControlRules(RuleTable& rules) {
  rules.add("PartialFusion", lowerPartial);
  rules.add("Switch", lowerSwitch);
  rules.add("SwitchLayer", lowerSwitchLayer);
  rules.add("Call", lowerCall);
  rules.add("Assert", lowerAssert);
  rules.add({"Depend", "ControlDepend", "Identity"}, onReals([](Builder&, const NodeView& node) {
              node.ignoreInputsFrom(1);  // They only order the nodes.
              return real(node, 0);
            }));
  rules.add("TensorListFromTensor", lowerListFromTensor);
  rules.add("TensorListReserve", lowerListReserve);
  rules.add("TensorListGetItem", lowerListGet);
  rules.add("TensorListSetItem", lowerListSet);
  rules.add("TensorListStack", lowerListStack);
}

}  // namespace opscope::mslite
