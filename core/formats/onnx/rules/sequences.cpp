#include <algorithm>

#include "base/limits.h"
#include "engine/loop_tracer.h"
#include "formats/lowering/control/list_ops.h"
#include "formats/onnx/rules/rules.h"

// Sequences are tensor lists. An optional that holds something is just that thing.
namespace opscope::onnx {
namespace {

struct EmptyOptional : Object {
  std::string kind() const override { return "an empty optional"; }
};

const TensorList& listOf(const NodeView& node) { return TensorList::from(node.input(0)); }

// The position in that input, counted from the front; `byDefault` if it is left out.
Dim positionOf(Builder& b, const NodeView& node, int input, Dim byDefault = {}) {
  if (!node.hasInput(input)) return byDefault;
  const Dim given = b.dims(b.reshape(node.input(input), {1}))[0];
  return given.isNegative() ? given + listOf(node).length() : given;
}

void checkPosition(Dim position, size_t count) {
  if (position.value() < 0 || position.value() >= static_cast<int64_t>(count)) {
    malformed("position {} is out of range", position.value());
  }
}

Value insert(Builder& b, const NodeView& node) {
  if (!node.hasInput(2)) return appendToList(b, node.input(0), node.input(1));
  const TensorList& list = listOf(node);
  const Dim position = positionOf(b, node, 2);
  if (position.sameAs(list.length())) return list.append(node.input(1)).toValue(b);
  Values elements = list.elements(b);
  checkPosition(position, elements.size());
  elements.insert(elements.begin() + position.value(), node.input(1));
  return TensorList::of(elements, list.declaredType()).toValue(b);
}

Value erase(Builder& b, const NodeView& node) {
  Values elements = listOf(node).elements(b);
  const Dim position = positionOf(b, node, 1, std::ssize(elements) - 1);
  checkPosition(position, elements.size());
  elements.erase(elements.begin() + position.value());
  return TensorList::of(elements, listOf(node).declaredType()).toValue(b);
}

Value splitToSequence(Builder& b, const NodeView& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis");
  if (!node.flag("keepdims") && !node.hasInput(1))
    return TensorList::unstack(b.moveAxis(x, axis, 0)).toValue(b);
  Dims sizes;
  if (node.hasInput(1) && node.input(1).rank() > 0) {
    sizes = b.dims(node.input(1));
  } else {
    const int64_t each = node.hasInput(1) ? b.integer(node.input(1)) : 1;
    if (each < 1) malformed("parts cannot have size {}", each);
    if (x.dim(axis).value() / each > limits::outputsPerNode) {
      overLimit("a sequence of more than {} parts is past the limit", limits::outputsPerNode);
    }
    for (int64_t left = x.dim(axis).value(); left > 0; left -= each) sizes.emplace_back(std::min(each, left));
  }
  return TensorList::of(b.split(x, axis, sizes), {x.dtype()}).toValue(b);
}

Value concatFromSequence(Builder& b, const NodeView& node) {
  const int64_t axis = node.integer("axis");
  if (node.flag("new_axis")) return b.moveAxis(listOf(node).stack(b), 0, axis);
  return b.concat(listOf(node).elements(b), axis);
}

// Inputs that are plain tensors go to every call.
Values sequenceMap(Builder& b, const NodeView& node) {
  std::vector<TensorList> results(node.outputCount(), TensorList::ofLength(0, {}));
  const GraphId body = node.subgraph("body");
  const Values inputs = node.inputs();
  for (int64_t i = 0; i < listOf(node).length().value(); ++i) {
    Values arguments = inputs;
    for (Value& argument : arguments) {
      if (const auto* list = argument.as<TensorList>()) argument = list->get(b, i);
    }
    const Values outputs = node.call(body, arguments);
    if (outputs.size() < results.size())
      malformed("the body gives {} values, not {}", outputs.size(), results.size());
    for (size_t k = 0; k < results.size(); ++k) results[k] = results[k].append(node.read(outputs[k]));
  }
  Values outputs;
  for (const TensorList& list : results) outputs.push_back(list.toValue(b));
  return outputs;
}

Value optionalHasElement(Builder& b, const NodeView& node) {
  if (!b.running()) return b.unknown({DType::Bool, Dims()});
  return b.scalar(DType::Bool, node.hasInput(0) && node.input(0).as<EmptyOptional>() == nullptr ? 1 : 0);
}

Value optionalGetElement(Builder&, const NodeView& node) {
  if (node.input(0).as<EmptyOptional>() != nullptr) malformed("the optional is empty");
  return node.input(0);
}

}  // namespace

void addSequences(RuleTable& rules) {
  rules.add("SequenceEmpty", [](Builder& b, const NodeView& node) {
    return TensorList::ofLength(0, {elementType(node, "dtype", DType::Float32)}).toValue(b);
  });
  rules.add("SequenceConstruct",
            [](Builder& b, const NodeView& node) { return TensorList::of(node.inputs(), {}).toValue(b); });
  rules.add("SequenceLength",
            [](Builder& b, const NodeView& node) { return b.fromDim(listOf(node).length()); });
  rules.add("SequenceAt", [](Builder& b, const NodeView& node) {
    if (!node.hasInput(1)) malformed("the position is missing");
    if (variesInLoop(node.input(1))) return elementInLoop(b, listOf(node), node.input(1), true);
    return listOf(node).get(b, positionOf(b, node, 1));
  });
  rules.add("SequenceInsert", insert);
  rules.add("SequenceErase", erase);
  rules.add("SplitToSequence", splitToSequence);
  rules.add("ConcatFromSequence", concatFromSequence);
  rules.add("SequenceMap", sequenceMap);
  rules.add("Optional", [](Builder& b, const NodeView& node) {
    return node.hasInput(0) ? node.input(0) : b.object(std::make_shared<EmptyOptional>());
  });
  rules.add("OptionalHasElement", optionalHasElement);
  rules.add("OptionalGetElement", optionalGetElement);
}

}  // namespace opscope::onnx
