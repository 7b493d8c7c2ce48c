#pragma once

#include "runner/session.h"

// The sizes for which a model holds, where its file says so.
namespace opscope {

bool isLinearInOneName(Dim dim);  // As 4*s + 1.
// For such a dimension, the size of its name at which it is `size`; nothing if there is none.
std::optional<int64_t> sizeThatGives(Dim dim, int64_t size);

// Throws where `sizes`, or the shapes that are fed, lie outside a range or break a condition of the graph.
void checkSizes(const Model& model, const RunOptions& options, const DimSizes& sizes);

// Adds to `options.dims` the sizes that the fed inputs show. Throws where the model does not hold for them.
void bindFedSizes(const Model& model, RunOptions& options);

}  // namespace opscope
