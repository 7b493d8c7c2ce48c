#pragma once

#include <string>
#include <vector>

#include "base/file_part.h"
#include "tensor/weight.h"

namespace opscope {

struct SavedTensor {
  std::string name;  // The dict keys, attribute names and positions that lead to it, joined by dots.
  Weight weight;
};

// Every tensor of a torch.save ZIP, which may lie inside another file, in the pickle's order. Those inside
// objects of any class are listed too, and a module's have the names of its state dict. No elements are read.
std::vector<SavedTensor> readSavedTensors(const FilePart& archive);

}  // namespace opscope
