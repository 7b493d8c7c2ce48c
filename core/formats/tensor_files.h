#pragma once

#include <string>
#include <vector>

#include "tensor/weight.h"

// The files in which users save several tensors: .npz, safetensors and torch.save.
namespace opscope {

using NamedWeights = std::vector<std::pair<std::string, Weight>>;

bool isTensorFile(const std::string& path);  // By its extension.

// Reads only the headers. Errors name the path.
NamedWeights openTensorFile(const std::string& path);

}  // namespace opscope
