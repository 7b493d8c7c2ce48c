#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tensor/weight.h"

// Several tensors under one path: an .npz or the like, or a folder of ONNX's test data with input_0.pb and so
// on.
namespace opscope {

struct SetEntry {
  std::string name;
  std::optional<size_t> position;  // Of the input that it is for, if it is called arr_1 or input_1.pb.
  Weight data;
};

bool isTensorSet(const std::string& path);
// Reads only the headers. Errors name the path.
std::vector<SetEntry> openTensorSet(const std::string& path);

// A file that holds one TensorProto of ONNX.
SetEntry openOnnxTensor(const FilePtr& file);

// The entry of that name, or the only one that holds numbers.
const SetEntry& pickEntry(const std::vector<SetEntry>& entries, const std::string& name);

}  // namespace opscope
