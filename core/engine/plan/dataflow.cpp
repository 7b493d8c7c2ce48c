#include "engine/plan/dataflow.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "engine/chain.h"
#include "engine/default_input.h"
#include "engine/plan/encoded_weights.h"
#include "engine/plan/gathered_rows.h"

namespace opscope::plan {
namespace {

// The primitive that does the same to operands whose axes are in `order`, and gives a result in that order.
std::optional<Primitive> inOrder(Primitive primitive, const Ints& order) {
  const Ints placeOf = inverseOrder(order);
  const auto moveAxis = [&]<class Kind>(Kind* kind) {
    if (kind != nullptr) kind->axis = static_cast<int>(placeOf[kind->axis]);
    return kind != nullptr;
  };
  if (auto* pad = std::get_if<prim::Pad>(&primitive)) {
    pad->before = permuted(pad->before, order);
  } else if (auto* reduce = std::get_if<prim::Reduce>(&primitive)) {
    reduce->axes = permuted(placeOf, reduce->axes);
    std::sort(reduce->axes.begin(), reduce->axes.end());
  } else if (auto* softmax = std::get_if<prim::Softmax>(&primitive)) {
    if (softmax->axis != order.back()) return std::nullopt;
    moveAxis(softmax);
  } else if (!moveAxis(std::get_if<prim::Concat>(&primitive)) &&
             !moveAxis(std::get_if<prim::Resample>(&primitive)) &&
             !moveAxis(std::get_if<prim::ArgReduce>(&primitive)) &&
             !moveAxis(std::get_if<prim::Gather>(&primitive))) {
    return std::nullopt;
  }
  return primitive;
}

// Kept as a result, it would be read whole, whatever its readers need.
bool isLargeWeight(const Operation& node) {
  return node.kind == Operation::Kind::Load && node.constant &&
         (node.size() > 32768 || codecOf(node) != nullptr);
}

class DataflowBuilder {
 public:
  DataflowBuilder(const Program& program, Fusion fusion, const History* history, Weights weights)
      : program_(program), sinksViews_(fusion == Fusion::All), weights_(weights), history_(history) {}

  Dataflow build(std::span<const Slot> slots, ResultOrder order) {
    for (const Slot slot : findNeeded(slots)) {
      Value& value = values_[slot];
      value.view = translate(slot);
      if (!sinksViews_) value.view = dense(slot);
      // Otherwise a loop's state, fused into its condition, would be computed from the start each time.
      Operation& node = flow_.nodes[value.view.node];
      if (isReadElsewhere(slot) && !isLargeWeight(node)) node.kept = true;
    }
    for (const Slot slot : slots) {
      const StridedLayout& layout = values_[slot].view.layout;
      flow_.orders.push_back(order == ResultOrder::AsComputed ? layout.memoryOrder()
                                                              : identityOrder(layout.sizes.size()));
      flow_.results.push_back(dense(slot, flow_.orders.back()));
      flow_.nodes[flow_.results.back().node].kept = true;
    }
    return std::move(flow_);
  }

 private:
  struct Value {
    View view;
    View copy;  // The latest dense copy, for the next reader that wants the same order.
    int32_t readers = 0;
  };

  std::vector<Slot> findNeeded(std::span<const Slot> slots) {
    std::vector<Slot> needed, pending;
    const auto reach = [&](Slot slot) -> Value& {
      const auto [entry, isNew] = values_.try_emplace(slot);
      if (isNew) pending.push_back(slot);
      return entry->second;
    };
    for (const Slot slot : slots) reach(slot);
    while (!pending.empty()) {
      const Slot slot = pending.back();
      pending.pop_back();
      if (const StoredResult* cached = history_ != nullptr ? history_->known(slot) : nullptr) {
        values_[slot].view = add({.kind = Operation::Kind::Cached,
                                  .constant = cached->constant,
                                  .isAsWritten = history_->isAsWritten,
                                  .slot = slot,
                                  .order = cached->order,
                                  .cached = cached->buffer});
        continue;
      }
      needed.push_back(slot);
      for (const Slot operand : program_.producer(slot).operands) ++reach(operand).readers;
    }
    std::sort(needed.begin(), needed.end(),
              [&](Slot a, Slot b) { return program_.slots[a].instruction < program_.slots[b].instruction; });
    return needed;
  }

  bool isReadElsewhere(Slot slot) {
    return history_ != nullptr && !history_->readers.empty() &&
           history_->readers[slot] > values_[slot].readers;
  }

  Ints shapeOf(Slot slot) const {
    const TensorType& type = program_.type(slot);
    if (!type.isConcrete()) unsupported("a tensor of the type {} cannot be computed", type.toString());
    return toInts(*type.shape);
  }

  // Completes a node from its slot and order, and gives the view that shows that slot.
  View add(Operation node) {
    const Ints shape = shapeOf(node.slot);
    if (node.order.empty()) node.order = identityOrder(shape.size());
    node.shape = permuted(shape, node.order);
    node.dtype = program_.type(node.slot).dtype;
    if (!node.operands.empty()) {
      node.constant = std::all_of(node.operands.begin(), node.operands.end(),
                                  [&](const View& view) { return flow_.nodes[view.node].constant; });
    }
    for (const View& view : node.operands)
      node.isAsWritten = node.isAsWritten && flow_.nodes[view.node].isAsWritten;
    View view{static_cast<OperationId>(flow_.nodes.size()),
              StridedLayout::dense(node.shape).transposed(inverseOrder(node.order))};
    flow_.nodes.push_back(std::move(node));
    return view;
  }

  // The slot with its axes in `order`, lying densely in a node of its own.
  View dense(Slot slot, const Ints& order) {
    Value& value = values_[slot];
    for (const View* known : {&value.view, &value.copy}) {
      if (known->node < 0) continue;
      StridedLayout layout = known->layout.transposed(order);
      if (layout.isDense(flow_.nodes[known->node].size())) return {known->node, std::move(layout)};
    }
    const DType dtype = program_.type(slot).dtype;
    if (elementSize(dtype) == 0)
      unsupported("{} tensors can be reshaped, but not rearranged", dtypeName(dtype));
    value.copy = add({.kind = Operation::Kind::Copy,
                      .kept = isReadElsewhere(slot),
                      .slot = slot,
                      .order = order,
                      .operands = {{value.view.node, value.view.layout.transposed(order)}}});
    return {value.copy.node, value.copy.layout.transposed(order)};
  }

  View dense(Slot slot) { return dense(slot, identityOrder(values_[slot].view.layout.sizes.size())); }

  View translate(Slot slot) {
    const Instruction& instruction = program_.producer(slot);
    const Primitive& primitive = instruction.primitive;
    switch (familyOf(primitive)) {
      case Family::Load:
        if (const auto* input = std::get_if<prim::Input>(&primitive)) return load(slot, input->data, false);
        return load(slot, std::get<prim::Constant>(primitive).data, true);
      case Family::View:
        return marksInput(program_, instruction) ? asInput(slot, values_[instruction.operands[0]].view)
                                                 : rearrange(slot, instruction);
      case Family::Elementwise: return addElementwise(slot, instruction);
      case Family::Placeholder:
      case Family::Generator:
      case Family::Copy:
      case Family::Pick:
      case Family::Reinterpretation:
      case Family::Selection:
      case Family::Product:
      case Family::Mixing:
      case Family::Loop: break;
    }
    Operation node{.slot = slot, .primitive = primitive};
    if (sinksViews_) {
      if (std::optional<View> rows = gatherRows(node, instruction)) return std::move(*rows);
      if (holds<prim::MatMul, prim::Conv>(primitive)) return addProduct(std::move(node), instruction);
      chooseOrder(node, instruction);
    }
    for (size_t i = node.operands.size(); i < instruction.operands.size(); ++i) {
      node.operands.push_back(dense(instruction.operands[i]));
    }
    return add(std::move(node));
  }

  std::optional<View> gatherRows(Operation& node, const Instruction& instruction) {
    const auto* gather = std::get_if<prim::Gather>(&node.primitive);
    if (gather == nullptr || gather->axis != 0 || gather->batchAxes > 0) return std::nullopt;
    const View& table = values_[instruction.operands[0]].view;
    if (!flow_.nodes[table.node].isFixed()) return std::nullopt;
    node.shape = shapeOf(node.slot);
    node.order = identityOrder(node.shape.size());
    const std::optional<OperationId> rows =
        gatherStoredRows(flow_.nodes, node, table, dense(instruction.operands[1]));
    return rows ? std::optional(View{*rows, StridedLayout::dense(node.shape)}) : std::nullopt;
  }

  View addProduct(Operation node, const Instruction& instruction) {
    const Slot x = instruction.operands[0], weights = instruction.operands[1];
    auto* matMul = std::get_if<prim::MatMul>(&node.primitive);
    node.operands = {matMul != nullptr ? matrices(x, matMul->transposeA) : dense(x)};
    if (weights_ == Weights::Expanded || !takeEncodedWeights(flow_.nodes, node, values_[weights].view))
      node.operands.push_back(matMul != nullptr ? matrices(weights, matMul->transposeB) : dense(weights));
    return add(std::move(node));
  }

  View load(Slot slot, const Weight& weight, bool constant) {
    const Tensor& element = weight.repeatedElement();
    const bool staysSmall = constant && element.valid() && element.byteSize() > 0 && weight.size() > 1;
    View view = add({.kind = Operation::Kind::Load,
                     .constant = constant,
                     .slot = slot,
                     .primitive = prim::Constant{staysSmall ? Weight(element) : weight}});
    if (!staysSmall) return view;
    flow_.nodes.back().shape.clear();
    return {view.node, StridedLayout{}.broadcastTo(weight.shape())};
  }

  View asInput(Slot slot, const View& value) {
    if (!flow_.nodes[value.node].constant) return value;
    View view = add({.kind = Operation::Kind::Copy, .input = true, .slot = slot, .operands = {value}});
    flow_.nodes.back().constant = false;
    return view;
  }

  View rearrange(Slot slot, const Instruction& instruction) {
    const Ints shape = shapeOf(slot);
    if (product(shape) == 0) {
      const DType dtype = program_.type(slot).dtype;
      return load(
          slot, Weight(dtype == DType::String ? Tensor::fromStrings(shape, {}) : Tensor::zeros(dtype, shape)),
          true);
    }
    const Primitive& primitive = instruction.primitive;
    const auto& [node, layout] = values_[instruction.operands[0]].view;
    if (const auto* transpose = std::get_if<prim::Transpose>(&primitive))
      return {node, layout.transposed(transpose->permutation)};
    if (const auto* slice = std::get_if<prim::Slice>(&primitive)) return {node, layout.sliced(*slice, shape)};
    if (holds<prim::Broadcast>(primitive)) return {node, layout.broadcastTo(shape)};
    if (std::optional<StridedLayout> reshaped = layout.reshaped(shape)) return {node, std::move(*reshaped)};
    return {dense(instruction.operands[0]).node, StridedLayout::dense(shape)};
  }

  // The order of the operand that would cost most to rearrange.
  Ints dominantOrder(std::span<const View> views) const {
    const auto weight = [&](const View& view) {
      int64_t distinct = 1;
      for (size_t axis = 0; axis < view.layout.sizes.size(); ++axis) {
        if (view.layout.strides[axis] != 0) distinct *= view.layout.sizes[axis];
      }
      return std::pair(distinct, !flow_.nodes[view.node].constant);
    };
    const auto lighter = [&](const View& a, const View& b) { return weight(a) < weight(b); };
    return std::max_element(views.begin(), views.end(), lighter)->layout.memoryOrder();
  }

  View addElementwise(Slot slot, const Instruction& instruction) {
    Operation node{.kind = Operation::Kind::Elementwise, .slot = slot, .primitive = instruction.primitive};
    const Ints shape = shapeOf(slot);
    for (const Slot operand : instruction.operands) {
      const View& view = values_[operand].view;
      node.operands.push_back({view.node, view.layout.broadcastTo(shape)});
    }
    node.order = dominantOrder(node.operands);
    for (View& view : node.operands) view.layout = view.layout.transposed(node.order);
    return add(std::move(node));
  }

  // Lets the node take leading operands in the order in which they lie, if its primitive can.
  void chooseOrder(Operation& node, const Instruction& instruction) {
    const std::vector<Slot>& operands = instruction.operands;
    const auto* gather = std::get_if<prim::Gather>(&node.primitive);
    if (operands.empty() ||
        (gather != nullptr && (gather->batchAxes > 0 || shapeOf(operands[1]).size() != 1)))
      return;
    std::vector<View> views;
    const size_t count = holds<prim::Concat>(node.primitive) ? operands.size() : 1;
    for (size_t i = 0; i < count; ++i) views.push_back(values_[operands[i]].view);
    const Ints order = dominantOrder(views);
    if (std::is_sorted(order.begin(), order.end())) return;
    std::optional<Primitive> reordered = inOrder(node.primitive, order);
    if (!reordered) return;
    node.primitive = std::move(*reordered);
    node.order = order;
    for (size_t i = 0; i < count; ++i) node.operands.push_back(dense(operands[i], order));
  }

  View matrices(Slot slot, bool& transposed) {
    const StridedLayout& layout = values_[slot].view.layout;
    const size_t rank = layout.sizes.size();
    const bool byColumns =
        layout.strides[rank - 2] == 1 && layout.sizes[rank - 2] > 1 && layout.sizes[rank - 1] > 1;
    transposed = transposed != byColumns;
    return byColumns ? dense(slot, lastTwoSwapped(rank)) : dense(slot);
  }

  const Program& program_;
  bool sinksViews_;
  Weights weights_;
  const History* history_;
  std::unordered_map<Slot, Value> values_;
  Dataflow flow_;
};

}  // namespace

Dataflow buildDataflow(const Program& program, std::span<const Slot> slots, Fusion fusion,
                       const History* history, ResultOrder order, Weights weights) {
  return DataflowBuilder(program, fusion, history, weights).build(slots, order);
}

}  // namespace opscope::plan
