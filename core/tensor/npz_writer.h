#pragma once

#include "base/zip_writer.h"
#include "tensor/tensor.h"

namespace opscope {

// Writes an .npz a tensor at a time, so that they need not be in memory together.
class NpzWriter {
 public:
  explicit NpzWriter(OutputFile& file) : file_(file), archive_(file) {}

  void add(const std::string& name, const Tensor& tensor);
  void finish(std::string_view comment);  // The archive ends in it. Throws if it holds nothing.

 private:
  OutputFile& file_;
  ZipWriter archive_;
};

}  // namespace opscope
