#pragma once

#include "formats/protobuf/writer.h"
#include "tensor/tensor_type.h"

namespace opscope::onnx {

// Unknown for 0 and for the types that opscope lacks.
DType dtypeOfCode(int64_t code);

int64_t codeOf(DType dtype);  // 0 for a type that ONNX lacks.

// Of a TypeProto. Sequences, maps and optionals are Variant.
TensorType readType(const wire::Message& type);
wire::Writer encodeType(const TensorType& type);

}  // namespace opscope::onnx
