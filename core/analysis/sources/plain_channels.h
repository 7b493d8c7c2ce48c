#pragma once

#include "analysis/sources/tensor_source.h"

// A source gives a tensor whose channels lie in blocks in the usual order, so that it matches the tensor of
// the model that it was optimized from. Any other tensor passes through these unchanged.
namespace opscope {

int64_t channelBlockOf(const Model& model, const SourceTensor& tensor);  // 0 if it has none.

OrderedTensor withPlainChannels(const Model& model, const SourceTensor& tensor, const OrderedTensor& stored);
OrderedTensor withStoredChannels(const Model& model, const SourceTensor& tensor, const OrderedTensor& plain);

}  // namespace opscope
