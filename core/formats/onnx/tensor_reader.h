#pragma once

#include <set>

#include "formats/protobuf/wire.h"
#include "tensor/weight.h"

namespace opscope::onnx {

// Makes weights of the tensors in one file. Their elements stay unread, wherever they are stored.
class TensorReader {
 public:
  explicit TensorReader(FilePtr file) : file_(std::move(file)) {}

  Weight dense(const wire::Message& tensor);
  Weight sparse(const wire::Message& sparseTensor);

  // The external data files that the tensors so far have named.
  const std::set<std::string>& locations() const { return locations_; }

 private:
  FilePtr file_;
  std::set<std::string> locations_;
};

}  // namespace opscope::onnx
