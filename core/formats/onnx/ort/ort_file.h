#pragma once

#include "model/model.h"

// ONNX Runtime's .ort is an ONNX model in FlatBuffers. It is encoded again as ONNX's protobuf, so that one
// reader and one writer serve both.
namespace opscope::onnx {

bool isOrtFile(const MappedFile& file);

// The model's ModelProto: its file, or for an .ort one in memory. There the tensors' elements are left out,
// and TensorField::PlaceInOrt says where they lie.
FilePtr messageForReading(const Model& model);
// The same with all elements in it.
FilePtr messageForCopying(const Model& model);

}  // namespace opscope::onnx
