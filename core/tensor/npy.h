#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tensor/tensor.h"

// numpy's .npy and .npz files.
namespace opscope {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

// Either byte order and either axis order give the same tensor.
Tensor parseNpy(Bytes bytes);
// A type that numpy lacks is written as the narrowest one that holds its values.
std::string encodeNpy(const Tensor& tensor);

// Errors name the path. A failed write leaves an existing file whole.
Tensor readNpy(const std::string& path);
void writeNpy(const std::string& path, const Tensor& tensor);
NamedTensors readNpz(const std::string& path);
void writeNpz(const std::string& path, const NamedTensors& tensors);

}  // namespace opscope
