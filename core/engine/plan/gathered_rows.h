#pragma once

#include "engine/plan/dataflow.h"

namespace opscope::plan {

// Adds the nodes for a Gather along the first axis of a large stored table, which read only the rows that are
// picked, and cast or dequantize only those. `gather` is the usual node, without operands. Gives the node
// that holds its result, or nothing if the usual way is as good.
std::optional<OperationId> gatherStoredRows(std::vector<Operation>& nodes, const Operation& gather,
                                            const View& table, const View& indices);

// Computes a node of the kind Rows.
Tensor readRows(const Operation& node, const Tensor& indices);

}  // namespace opscope::plan
