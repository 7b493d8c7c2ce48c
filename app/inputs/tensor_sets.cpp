#include "inputs/tensor_sets.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/data_files.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/tensor_reader.h"
#include "formats/tensor_files.h"

namespace opscope {
namespace {

std::string inputFileIn(const std::string& folder, size_t position) {
  const std::string path = std::filesystem::path(folder) / fmt::format("input_{}.pb", position);
  std::error_code missing;
  return std::filesystem::exists(path, missing) ? path : "";
}

// np.savez calls arrays without a name arr_0, arr_1 and so on. A saved tuple's are 0, 1 and so on.
std::optional<size_t> positionIn(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  size_t position = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), position);
  return error == std::errc() && end == name.data() + name.size() ? std::optional(position) : std::nullopt;
}

}  // namespace

bool isTensorSet(const std::string& path) { return isTensorFile(path) || !inputFileIn(path, 0).empty(); }

std::vector<SetEntry> openTensorSet(const std::string& path) {
  std::vector<SetEntry> entries;
  for (std::string file; !(file = inputFileIn(path, entries.size())).empty();) {
    entries.push_back(withContext(file, [&] { return openOnnxTensor(MappedFile::open(file)); }));
    entries.back().position = entries.size() - 1;
    if (entries.back().name.empty()) entries.back().name = std::filesystem::path(file).filename();
  }
  if (!entries.empty()) return entries;
  const std::string_view prefix = lowerExtension(path) == ".npz" ? "arr_" : "";
  for (const auto& [name, data] : openTensorFile(path))
    entries.push_back({name, positionIn(name, prefix), data});
  return entries;
}

SetEntry openOnnxTensor(const FilePtr& file) {
  return withContext("it is not a tensor of ONNX", [&] {
    const wire::Message tensor(file->bytes());
    if (tensor.integer(onnx::TensorField::DataType) == 0) malformed("it has no element type");
    const Model holder{.file = file, .dataFiles = std::make_shared<DataFiles>(file->path())};
    return SetEntry{std::string(tensor.text(onnx::TensorField::Name)), std::nullopt,
                    onnx::TensorReader(holder).dense(tensor)};
  });
}

const SetEntry& pickEntry(const std::vector<SetEntry>& entries, const std::string& name) {
  std::vector<std::string> names;
  for (const SetEntry& entry : entries) {
    if (entry.name == name || entries.size() == 1) return entry;
    names.push_back(entry.name);
  }
  for (const SetEntry& entry : entries) {
    if (entry.name == name + ":0" || entry.name + ":0" == name) return entry;
  }
  const auto holdsNumbers = [](const SetEntry& entry) { return isReal(entry.data.dtype()); };
  if (std::count_if(entries.begin(), entries.end(), holdsNumbers) == 1)
    return *std::find_if(entries.begin(), entries.end(), holdsNumbers);
  malformed("it has no entry {}; the nearest are {}", inQuotes(name),
            joined(nearestNames(name, names), ", "));
}

}  // namespace opscope
