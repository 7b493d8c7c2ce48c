#pragma once

#include "formats/protobuf/wire.h"
#include "model/model.h"

namespace opscope::onnx {

// Makes weights of the tensors in one file. Their elements stay unread, wherever they are stored.
class TensorReader {
 public:
  // The messages lie in `file`, which for an .ort is not the model's own.
  TensorReader(const Model& model, FilePtr file)
      : file_(std::move(file)), modelFile_(model.file), dataFiles_(model.dataFiles) {}
  explicit TensorReader(const Model& model) : TensorReader(model, model.file) {}

  Weight dense(const wire::Message& tensor);
  Weight sparse(const wire::Message& sparseTensor);

 private:
  FilePtr file_;
  FilePtr modelFile_;
  std::shared_ptr<DataFiles> dataFiles_;
};

}  // namespace opscope::onnx
