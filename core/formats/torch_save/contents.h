#pragma once

#include "formats/torch_save/saved_tensors.h"
#include "formats/torch_save/storages.h"

namespace opscope::torch_save {

struct Contents {
  std::vector<SavedTensor> tensors;
  // The first plain values and objects near the top, such as a checkpoint's epoch, as names and text.
  std::vector<std::pair<std::string, std::string>> notes;
  std::string fault;  // Why the storages of some tensors cannot be read.
};

Contents contentsOf(const SavedFile& file);

}  // namespace opscope::torch_save
