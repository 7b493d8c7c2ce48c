#pragma once

#include "formats/protobuf/writer.h"
#include "tensor/weight.h"

// TensorFlow's types, shapes and tensors.
namespace opscope::tensorflow {

// A reference type gives the type that it refers to, and a quantized type the integers that hold it.
DType dtypeOfCode(int64_t code);

int64_t codeOf(DType dtype);  // Throws for a type that TensorFlow lacks.

Shape readShape(wire::Message shape);
Ints readFixedShape(wire::Message shape);  // Throws unless every size is given.

// `tensor` is a TensorProto inside `file`.
Weight readTensor(const FilePtr& file, wire::Message tensor);

wire::Writer encodeShape(const Shape& shape);
wire::Writer encodeTensor(const Tensor& tensor, int64_t typeCode);

// Strings stored as all their lengths, then `gap` bytes, then all their characters.
Tensor unpackStrings(const Ints& shape, Bytes bytes, size_t gap);

// Throws for the types whose stored bytes are not those of a Tensor.
void requirePlainElements(DType dtype);

}  // namespace opscope::tensorflow
