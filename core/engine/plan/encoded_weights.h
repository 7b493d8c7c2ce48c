#pragma once

#include "engine/plan/dataflow.h"

namespace opscope::plan {

// Null unless the node loads a weight that is stored in blocks.
const BlockCodec* codecOf(const Operation& node);

// Looks through the casts, unpacking and dequantizing that lead up to `weights`, the second operand of
// `product`. If a kernel can do them as it goes, this gives the product its encoding and appends the stored
// tensors to its operands. It may add nodes.
bool takeEncodedWeights(std::vector<Operation>& nodes, Operation& product, const View& weights);

}  // namespace opscope::plan
