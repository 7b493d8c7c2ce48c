#include <algorithm>

#include "engine/loop_tracer.h"
#include "formats/lowering/control/list_ops.h"
#include "formats/tensorflow/state/state_rules.h"

namespace opscope::tensorflow {
namespace {

// -1 is an unknown size, or as a scalar an unknown rank.
Shape partialShape(Builder& b, Value shape) {
  if (!shape.type().isConcrete() || shape.rank() == 0) return std::nullopt;
  Dims dims = b.dims(shape);
  std::replace_if(
      dims.begin(), dims.end(), [](Dim dim) { return dim.isInteger() && dim.value() < 0; }, Dim::unknown());
  return dims;
}

// Tensor lists. The list is input 0.

const TensorList& listOf(const NodeView& node) { return TensorList::from(node.input(0)); }

TensorList newList(Builder& b, const NodeView& node, int shapeInput, Dim length) {
  return TensorList::ofLength(length, {node.dtype("element_dtype"), partialShape(b, node.input(shapeInput))});
}

Values lowerListStack(Builder& b, const NodeView& node) {
  const TensorList& list = listOf(node);
  const int64_t count = node.integer("num_elements");
  if (count >= 0 && list.length().differsFrom(count)) {
    malformed("the list has {} elements, not {}", list.length().toString(), count);
  }
  const Shape hint = partialShape(b, node.input(1));
  if (!b.running()) return {blankStack(b, list, count >= 0 ? Dim(count) : list.length(), hint)};
  return {list.elementType().isConcrete() ? list.stack(b)
                                          : gatherList(b, list, b.iota(DType::Int64, list.length()), hint)};
}

Values lowerListPopBack(Builder& b, const NodeView& node) {
  const TensorList& list = listOf(node);
  const Value last = elementAt(b, list, list.length() - 1, partialShape(b, node.input(1)));
  return {list.resize(list.length() - 1).toValue(b), last};
}

Values lowerListElementShape(Builder& b, const NodeView& node) {
  const DType dtype = node.dtype("shape_type");
  if (!b.running()) return {b.unknown({dtype, std::nullopt})};
  Shape shape = listOf(node).declaredType().shape;
  if (!shape) return {b.scalar(dtype, -1)};
  std::replace(shape->begin(), shape->end(), Dim::unknown(), Dim(-1));
  return {b.fromDims(*shape, dtype)};
}

TensorList scatterIntoNewList(Builder& b, const NodeView& node) {
  const Dim least = node.hasInput(3) ? scalarDim(b, node.input(3)) : Dim(0);
  return scatterRows(b, newList(b, node, 2, least.is(-1) ? Dim(0) : least), node.input(1), node.input(0),
                     true);
}

Rule makingList(TensorList (*make)(Builder&, const NodeView&)) {
  return [make](Builder& b, const NodeView& node) { return make(b, node).toValue(b); };
}

void addListMakers(RuleTable& rules) {
  rules.add("EmptyTensorList", makingList([](Builder& b, const NodeView& node) {
              node.ignoreInputs({1});  // A limit on the length.
              return newList(b, node, 0, 0);
            }));
  rules.add("TensorListReserve", makingList([](Builder& b, const NodeView& node) {
              return newList(b, node, 0, scalarDim(b, node.input(1)));
            }));
  rules.add("TensorListFromTensor", makingList([](Builder&, const NodeView& node) {
              node.ignoreInputs({1});  // The shape of an element.
              return TensorList::unstack(node.input(0));
            }));
  rules.add("TensorListSplit", makingList([](Builder& b, const NodeView& node) {
              node.ignoreInputs({1});
              return splitIntoList(b, node.input(0), node.input(2));
            }));
  rules.add("TensorListScatter", makingList(scatterIntoNewList));
  rules.add("TensorListScatterV2", makingList(scatterIntoNewList));
  rules.add("TensorListScatterIntoExistingList", makingList([](Builder& b, const NodeView& node) {
              return scatterRows(b, listOf(node), node.input(2), node.input(1), true);
            }));
  rules.add("TensorListSetItem", [](Builder& b, const NodeView& node) {
    return storeInList(b, node.input(0), node.input(1), node.input(2),
                       node.flag("resize_if_index_out_of_bounds"));
  });
  rules.add("TensorListPushBack",
            [](Builder& b, const NodeView& node) { return appendToList(b, node.input(0), node.input(1)); });
  rules.add("TensorListResize", makingList([](Builder& b, const NodeView& node) {
              return listOf(node).resize(scalarDim(b, node.input(1)));
            }));
}

void addListReaders(RuleTable& rules) {
  rules.add("TensorListStack", lowerListStack);
  rules.add("TensorListPopBack", lowerListPopBack);
  rules.add("TensorListElementShape", lowerListElementShape);
  rules.add("TensorListLength",
            [](Builder& b, const NodeView& node) { return b.fromDim(listOf(node).length(), DType::Int32); });
  rules.add("TensorListGetItem", [](Builder& b, const NodeView& node) {
    const TensorList& list = listOf(node);
    const Shape hint = partialShape(b, node.input(2));
    if (variesInLoop(node.input(1))) return elementInLoop(b, list, node.input(1), false);
    return elementAt(b, list, scalarDim(b, node.input(1)), hint);
  });
  rules.add("TensorListGather", [](Builder& b, const NodeView& node) {
    return gatherList(b, listOf(node), node.input(1), partialShape(b, node.input(2)));
  });
  rules.add("TensorListConcat", [](Builder& b, const NodeView& node) {
    return concatList(b, listOf(node),
                      node.has("element_shape") ? withoutFirstAxis(node.shape("element_shape")) : Shape());
  });
  rules.add("TensorListConcatV2", [](Builder& b, const NodeView& node) {
    node.ignoreInputs({2});  // The lengths of unset elements of unknown shape, which are refused.
    return concatList(b, listOf(node), withoutFirstAxis(partialShape(b, node.input(1))));
  });
}

// TensorArrays. TensorFlow keeps the elements behind the handle (input 0), and threads a dummy "flow" (the
// last input) through the ops to order them. Here the flow holds the elements.

struct ArrayHandle : Object {
  ArrayHandle(Value unwritten, bool grows) : unwritten(unwritten), grows(grows) {}
  std::string kind() const override { return "a TensorArray's handle"; }

  Value unwritten;
  bool grows;
};

Shape shapeAttribute(const NodeView& node, std::string_view name) {
  return node.has(name) ? node.shape(name) : Shape();
}

Values lowerArray(Builder& b, const NodeView& node) {
  const TensorType type = {node.dtype("dtype"), shapeAttribute(node, "element_shape")};
  const Value flow = TensorList::ofLength(scalarDim(b, node.input(0)), type).toValue(b);
  const Value handle = b.object(std::make_shared<ArrayHandle>(flow, node.flag("dynamic_size")));
  return node.outputCount() > 1 ? Values{handle, flow} : Values{handle};
}

const ArrayHandle& arrayHandleOf(const NodeView& node) {
  const Value value = node.input(0);
  if (const auto* handle = value.as<ArrayHandle>()) return *handle;
  if (!value.builder().running()) throw NotKnown();
  malformed("input 0 is not a TensorArray's handle");
}

const TensorList& arrayOf(const NodeView& node) {
  node.ignoreInputs({0});
  const Value flow = node.input(node.inputCount() - 1);
  // Before version 3, the first flow is a constant.
  const bool isFirst =
      !node.op().ends_with("V3") && flow.object() == nullptr && flow.builder().tryEvaluate(flow);
  return TensorList::from(isFirst ? arrayHandleOf(node).unwritten : flow);
}

void addArrayRules(RuleTable& rules, const std::string& version) {
  const auto named = [&](const std::string& action) { return "TensorArray" + action + version; };
  rules.add(named(""), lowerArray);
  rules.add(named("Close"), doNothing);
  rules.add(named("Size"),
            [](Builder& b, const NodeView& node) { return b.fromDim(arrayOf(node).length(), DType::Int32); });
  rules.add(named("Read"), [](Builder& b, const NodeView& node) {
    return elementAt(b, arrayOf(node), scalarDim(b, node.input(1)), std::nullopt);
  });
  rules.add(named("Gather"), [](Builder& b, const NodeView& node) {
    return gatherList(b, arrayOf(node), node.input(1), shapeAttribute(node, "element_shape"));
  });
  rules.add(named("Concat"), [](Builder& b, const NodeView& node) {
    return concatList(b, arrayOf(node), shapeAttribute(node, "element_shape_except0"));
  });
  rules.add(named("Write"), [](Builder& b, const NodeView& node) {
    return storeElement(arrayOf(node), scalarDim(b, node.input(1)), node.input(2), arrayHandleOf(node).grows)
        .toValue(b);
  });
  rules.add(named("Scatter"), [](Builder& b, const NodeView& node) {
    return scatterRows(b, arrayOf(node), node.input(1), node.input(2), arrayHandleOf(node).grows).toValue(b);
  });
  rules.add(named("Split"), [](Builder& b, const NodeView& node) {
    node.ignoreInputs({0, 3});  // It replaces all elements.
    return splitIntoList(b, node.input(1), node.input(2)).toValue(b);
  });
}

// Optionals, in which a branch hands its inner tensors to its gradient.

struct Optional : Object {
  explicit Optional(std::optional<Values> parts) : parts(std::move(parts)) {}
  std::string kind() const override { return "an optional"; }

  std::optional<Values> parts;
};

const std::optional<Values>& partsOf(Builder& b, const NodeView& node) {
  if (const auto* optional = node.input(0).as<Optional>()) return optional->parts;
  if (!b.running()) throw NotKnown();
  malformed("input 0 is not an optional");
}

void addOptionalRules(RuleTable& rules) {
  rules.add("OptionalNone",
            [](Builder& b, const NodeView&) { return b.object(std::make_shared<Optional>(std::nullopt)); });
  rules.add("OptionalFromValue", [](Builder& b, const NodeView& node) {
    return b.object(std::make_shared<Optional>(node.rawInputs()));
  });
  rules.add("OptionalHasValue",
            [](Builder& b, const NodeView& node) { return b.scalar(DType::Bool, partsOf(b, node) ? 1 : 0); });
  rules.add("OptionalGetValue", [](Builder& b, const NodeView& node) {
    if (!partsOf(b, node)) malformed("the optional has no value");
    return *partsOf(b, node);
  });
}

}  // namespace

void addListRules(RuleTable& rules) {
  addListMakers(rules);
  addListReaders(rules);
  for (const char* version : {"", "V2", "V3"}) addArrayRules(rules, version);
  addOptionalRules(rules);
}

}  // namespace opscope::tensorflow
