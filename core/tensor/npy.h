#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tensor/weight.h"

// numpy's .npy and .npz files.
namespace opscope {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

// Either byte order and either axis order give the same tensor.
Tensor parseNpy(Bytes bytes);
// The type that a file's header gives. `bytes` may end after the header.
TensorType parseNpyType(Bytes bytes);
// A type that numpy lacks is written as the narrowest one that holds its values.
std::string encodeNpy(const Tensor& tensor);

// Errors name the path. A failed write leaves an existing file whole.
Tensor readNpy(const std::string& path);
void writeNpy(const std::string& path, const Tensor& tensor);
NamedTensors readNpz(const std::string& path);
// These read only headers now, and a tensor's elements whenever it is loaded. Entries of an .npz that are not
// plain numbers fail when they are loaded, and have the type Unknown.
Weight openNpy(const std::string& path);
std::vector<std::pair<std::string, Weight>> openNpz(const std::string& path);
void writeNpz(const std::string& path, const NamedTensors& tensors);

}  // namespace opscope
