#pragma once

#include "runner/session.h"

namespace opscope {

// What is known of a tensor that a user means to feed.
TensorType expectedType(const Model& model, const TensorRef& tensor, const DimSizes& dims);

// Checks each feed against its tensor and converts it to the tensor's type, and sizes the named dimensions
// that fed inputs show. Gives a note for each conversion. Throws on a feed that does not fit.
std::vector<RunNote> fitFeeds(const Model& model, RunOptions& options);

}  // namespace opscope
