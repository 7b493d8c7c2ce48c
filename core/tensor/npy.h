#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/output_file.h"
#include "tensor/weight.h"

// numpy's .npy and .npz files.
namespace opscope {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

// Either byte order and either axis order give the same tensor.
Tensor parseNpy(Bytes bytes);
// The type that a file's header gives; Unknown for objects or records. `bytes` may end after the header.
TensorType parseNpyType(Bytes bytes);
// A type that numpy lacks is written as the narrowest one that holds its values.
std::string encodeNpy(const Tensor& tensor);
// The same as its header and its elements, which are not copied if they need not be.
std::pair<std::string, Tensor> encodeNpyParts(const Tensor& tensor);

// Errors name the path.
Tensor readNpy(const std::string& path);
NamedTensors readNpz(const std::string& path);
// These read only headers now, and a tensor's elements whenever it is loaded. An array of objects or records
// has the type Unknown, and fails when it is loaded.
Weight openNpy(const std::string& path);
std::vector<std::pair<std::string, Weight>> openNpz(const std::string& path);
// The archive ends in `comment`.
void appendNpz(OutputFile& file, const NamedTensors& tensors, std::string_view comment);

}  // namespace opscope
