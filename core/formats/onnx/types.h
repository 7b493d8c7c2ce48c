#pragma once

#include "formats/protobuf/wire.h"
#include "tensor/tensor_type.h"

namespace opscope::onnx {

// Unknown for 0 and for the types that opscope lacks.
DType dtypeOfCode(int64_t code);

// Of a TypeProto. Sequences, maps and optionals are Variant.
TensorType readType(const wire::Message& type);

}  // namespace opscope::onnx
