#include "engine/plan/gathered_rows.h"

#include <algorithm>

#include "base/error.h"
#include "engine/plan/encoded_weights.h"

namespace opscope::plan {
namespace {

constexpr int64_t smallTable = 1 << 18;  // In elements.
constexpr int deepestDecoding = 6;

class RowGatherer {
 public:
  RowGatherer(std::vector<Operation>& nodes, const Operation& gather, int64_t rows, const View& indices)
      : nodes_(nodes),
        gather_(gather),
        indices_(indices),
        rows_(rows),
        count_(product(indices.layout.sizes)) {}

  bool isInFile(const Operation& node) const {
    constexpr int64_t costOfRead = 2048;  // As bytes that could be copied in that time.
    const auto* constant = std::get_if<prim::Constant>(&node.primitive);
    if (constant == nullptr || !constant->data.hasRowsOf(node.size() / rows_)) return false;
    return codecOf(node) != nullptr ||
           static_cast<double>(count_) * (node.bytes() / static_cast<double>(rows_) + costOfRead) <
               node.bytes();
  }

  // Whether each of its rows is computed from the same row of its operands, or from what all rows share.
  bool isRowByRow(const Operation& node) const {
    const bool maps = node.kind == Operation::Kind::Elementwise || node.kind == Operation::Kind::Copy;
    const auto differs = [](const View& view) { return view.layout.strides[0] != 0; };
    const auto fits = [&](const View& view) {
      return !view.layout.sizes.empty() && view.layout.sizes[0] == rows_ &&
             (!differs(view) || keepsRows(view));
    };
    return maps && node.constant && std::ranges::all_of(node.operands, fits) &&
           std::ranges::any_of(node.operands, differs);
  }

  // A node with the picked rows of that one.
  OperationId pick(OperationId id, int depth) {
    Operation picked = nodes_[id];
    const Ints shape{count_, picked.size() / rows_};
    if (depth < deepestDecoding && isRowByRow(picked)) {
      for (View& view : picked.operands) {
        if (view.layout.strides[0] != 0) view.node = pick(view.node, depth + 1);
        view.layout.sizes[0] = count_;
      }
    } else if (isInFile(picked)) {
      picked.kind = Operation::Kind::Rows;
      picked.table = {std::get<prim::Constant>(picked.primitive).data, rows_};
      picked.primitive = gather_.primitive;
      picked.operands = {indices_};
    } else {
      picked = {.dtype = picked.dtype,
                .primitive = gather_.primitive,
                .operands = {{id, StridedLayout::dense({rows_, shape[1]})}, indices_}};
    }
    picked.constant = nodes_[id].constant && nodes_[indices_.node].constant;
    picked.isAsWritten = nodes_[id].isAsWritten && nodes_[indices_.node].isAsWritten;
    picked.kept = false;
    picked.isPart = true;
    picked.slot = gather_.slot;
    picked.shape = shape;
    nodes_.push_back(std::move(picked));
    return static_cast<OperationId>(nodes_.size()) - 1;
  }

 private:
  bool keepsRows(const View& view) const {
    const StridedLayout& layout = view.layout;
    int64_t last = layout.offset;
    for (size_t axis = 1; axis < layout.sizes.size(); ++axis) {
      if (layout.strides[axis] < 0) return false;
      last += (layout.sizes[axis] - 1) * layout.strides[axis];
    }
    return layout.strides[0] * rows_ == nodes_[view.node].size() && last < layout.strides[0];
  }

  std::vector<Operation>& nodes_;
  const Operation& gather_;
  const View& indices_;
  int64_t rows_;
  int64_t count_;
};

}  // namespace

std::optional<OperationId> gatherStoredRows(std::vector<Operation>& nodes, const Operation& gather,
                                            const View& table, const View& indices) {
  const Operation& whole = nodes[table.node];
  const int64_t rows = table.layout.sizes[0], count = product(indices.layout.sizes);
  // A table in blocks would otherwise be kept expanded.
  const bool pays = codecOf(whole) != nullptr || (whole.size() >= smallTable && count <= rows / 2);
  if (!pays || count == 0 || rows == 0 || !table.layout.isDense(whole.size())) return std::nullopt;
  RowGatherer gatherer(nodes, gather, rows, indices);
  if (!gatherer.isRowByRow(whole) && !gatherer.isInFile(whole)) return std::nullopt;
  const OperationId result = gatherer.pick(table.node, 0);
  nodes[result].isPart = false;
  nodes[result].order = gather.order;
  nodes[result].shape = gather.shape;
  return result;
}

Tensor readRows(const Operation& node, const Tensor& indices) {
  const auto& [weight, rows] = *node.table;
  Ints positions = indices.toInts();
  for (int64_t& position : positions) {
    const int64_t index = position;
    position = math::resolveIndex(index, rows, std::get<prim::Gather>(node.primitive).wrap);
    if (position < 0) malformed("the index {} is out of range for an axis of size {}", index, rows);
  }
  return weight.loadRows(positions, weight.size() / rows).reshaped(node.shape);
}

}  // namespace opscope::plan
