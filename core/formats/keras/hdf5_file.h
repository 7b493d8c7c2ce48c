#pragma once

#include <map>
#include <optional>

#include "base/file_part.h"
#include "base/task.h"
#include "tensor/weight.h"

namespace opscope::keras {

// A group or a dataset.
struct Hdf5Object {
  std::map<std::string, std::vector<std::string>> texts;  // Its text attributes.
  std::optional<Weight> data;
  std::string fault;  // Why a dataset has no data.

  bool isDataset() const { return data || !fault.empty(); }
  std::string text(const std::string& name) const;  // Empty unless the attribute is one text.
};

// By path: "layers/dense/vars/0", and "." for the root.
using Hdf5Objects = std::map<std::string, Hdf5Object>;

inline constexpr std::string_view hdf5Signature = "\x89HDF\r\n\x1a\n";

// libhdf5 runs in opscope-hdf5, which app/hdf5/main.cpp describes. It tells where the elements lie, so it is
// started again only to load a dataset that is in chunks or big-endian.
Hdf5Objects readHdf5(const FilePart& content, const Task& task);

}  // namespace opscope::keras
