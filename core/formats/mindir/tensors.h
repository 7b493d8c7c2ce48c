#pragma once

#include "formats/protobuf/wire.h"
#include "model/model.h"

namespace opscope::mindir {

DType dtypeFromNumber(int64_t number);  // Unknown for a number that names no type.

TensorType readTensorType(const wire::Message& tensor);

// With its weight, or else with the reason for its absence.
ValueInfo readStoredTensor(const wire::Message& tensor, const Model& model);

}  // namespace opscope::mindir
