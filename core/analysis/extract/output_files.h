#pragma once

#include "analysis/extract/extract.h"
#include "tensor/npy.h"

namespace opscope {

// The files of one extraction: part.onnx, and with data part.inputs.npz and part.expected.npz.
class OutputFiles {
 public:
  // Throws if one of them is, or may be, a file that the model or the run reads.
  explicit OutputFiles(const ExtractRequest& request);

  // Each file appears whole or not at all, the model last. Notes in `extraction` which data was written.
  void write(const std::string& model, const NamedTensors& inputs, const NamedTensors& expected,
             Extraction& extraction) const;

 private:
  std::string model_;
  std::string inputs_;  // Empty without data.
  std::string expected_;
};

}  // namespace opscope
