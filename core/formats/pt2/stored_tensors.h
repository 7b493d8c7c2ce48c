#pragma once

#include <map>

#include "base/data_files.h"
#include "formats/pt2/json_fields.h"
#include "tensor/weight.h"

namespace opscope::pt2 {

// The entries of the archive that belong to one program.
struct ProgramEntries {
  std::string name;
  std::string graph;
  // Each is a JSON list of raw entries, or in older archives a file of torch.save.
  std::vector<std::string> tensors;
  std::string samples;
};

Json readJsonEntry(const Folder& folder, const std::string& name);

// Parameters, buffers and constants by their dotted names. One that cannot be read fails only when loaded.
std::map<std::string, Weight> readStoredTensors(DataFiles& files, const ProgramEntries& entries);

}  // namespace opscope::pt2
