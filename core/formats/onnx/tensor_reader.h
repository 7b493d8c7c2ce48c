#pragma once

#include "formats/protobuf/wire.h"
#include "model/model.h"

namespace opscope::onnx {

// Makes weights of the tensors in one file. Their elements stay unread, wherever they are stored.
class TensorReader {
 public:
  explicit TensorReader(const Model& model) : file_(model.file), dataFiles_(model.dataFiles) {}

  Weight dense(const wire::Message& tensor);
  Weight sparse(const wire::Message& sparseTensor);

 private:
  FilePtr file_;
  std::shared_ptr<DataFiles> dataFiles_;
};

}  // namespace opscope::onnx
