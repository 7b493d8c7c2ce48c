#include "formats/tensor_files.h"

#include "base/error.h"
#include "base/files.h"
#include "formats/formats.h"
#include "tensor/npy.h"

namespace opscope {
namespace {

bool isOfPyTorch(const std::string& path) {
  const std::string extension = lowerExtension(path);
  return extension == ".pt" || extension == ".pth" || extension == ".safetensors";
}

}  // namespace

bool isTensorFile(const std::string& path) { return lowerExtension(path) == ".npz" || isOfPyTorch(path); }

NamedWeights openTensorFile(const std::string& path) {
  if (!isOfPyTorch(path)) return openNpz(path);
  const ModelPtr file = openModel(path);
  if (hasGraph(*file)) malformed("{}: it is a model, not a file of tensors", path);
  NamedWeights tensors;
  for (const ValueInfo& value : file->graphs[0].values)
    tensors.emplace_back(value.name, value.weight.value());
  return tensors;
}

}  // namespace opscope
