#pragma once

#include "analysis/extract/extract.h"
#include "analysis/extract/upstream.h"

namespace opscope {

// The nodes that a request asks for, with the tensors at their border typed as far as `inference` knows them.
// Frozen variables may still lack their weights.
Part choosePart(const ExtractRequest& request, const Tracer& tracer, const Inference& inference);

// Whether a tensor of this type can be an input or an output of a model.
inline bool isPlainTensor(DType dtype) { return dtype != DType::Resource && dtype != DType::Variant; }

}  // namespace opscope
