#include "formats/pt2/stored_tensors.h"

#include "base/text.h"
#include "formats/pt2/tensor_meta.h"
#include "formats/torch_save/saved_tensors.h"
#include "formats/torch_save/strided_weight.h"

namespace opscope::pt2 {
namespace {

// Parsed, it takes about ten times as much memory.
constexpr uint64_t largestJson = uint64_t{512} << 20;

Weight readRawTensor(DataFiles& files, const std::string& entry, const Json& item) {
  const Json& meta = item.at("tensor_meta");
  const MemoryLayout layout = readLayout(meta);
  const DType dtype = dtypeOfCode(integerOf(meta.at("dtype")));
  const auto unreadable = [&](const char* why) {
    return Weight(dtype, layout.sizes, [why]() -> Tensor { unsupported("{}", why); });
  };
  if (item.value("use_pickle", false))
    return unreadable("it is a pickled tensor subclass, whose values only its Python class can give");
  if (dtype == DType::Unknown) return unreadable("opscope does not know its element type");
  const bool isEmptyEntry = files.folder().has(entry) && files.folder().versionOf(entry).size == 0;
  if (isEmptyEntry && product(layout.sizes) > 0)
    return unreadable("the file holds no values for it, as when a model is exported on the meta device");
  return stridedWeight(dtype, layout.sizes, layout.strides, layout.offset,
                       [file = files.add(entry, 0)] { return file->open(); });
}

void readRawTensors(DataFiles& files, const std::string& list, std::map<std::string, Weight>& tensors) {
  const std::string folder = list.substr(0, list.rfind('/') + 1);
  const Json listed = readJsonEntry(files.folder(), list);
  std::map<std::string, Weight> distinct;  // Tied weights are one weight.
  for (const auto& [name, item] : listed.at("config").items()) {
    if (optionalField(item, "tensor_meta") == nullptr) continue;  // A Python object.
    const std::string entry = folder + textOf(item.at("path_name"));
    const MemoryLayout layout = readLayout(item["tensor_meta"]);
    const std::string key = fmt::format("{} {} {} {} {}", entry, integerOf(item["tensor_meta"].at("dtype")),
                                        toString(layout.sizes), toString(layout.strides), layout.offset);
    if (!distinct.contains(key)) distinct.emplace(key, readRawTensor(files, entry, item));
    tensors.emplace(name, distinct.at(key));
  }
}

}  // namespace

Json readJsonEntry(const Folder& folder, const std::string& name) {
  if (const uint64_t size = folder.versionOf(name).size; size > largestJson) {
    overLimit("{} has {}, which is past the limit of {}", inQuotes(name),
              formatBytes(static_cast<double>(size)), formatBytes(largestJson));
  }
  const FilePtr file = folder.open(name);
  try {
    return Json::parse(asText(file->bytes()));
  } catch (const Json::exception& error) {
    malformed("{} is not valid JSON: {}", inQuotes(name), printable(error.what(), 200));
  }
}

std::map<std::string, Weight> readStoredTensors(DataFiles& files, const ProgramEntries& entries) {
  std::map<std::string, Weight> tensors;
  for (const std::string& name : entries.tensors) {
    if (!files.folder().has(name)) continue;
    if (name.ends_with(".json")) {
      readRawTensors(files, name, tensors);
    } else if (const FilePart part = files.folder().openPart(name); !part.bytes.empty()) {
      for (const SavedTensor& saved : withContext(inQuotes(name), [&] { return readSavedTensors(part); }))
        tensors.emplace(saved.name, saved.weight);
    }
  }
  return tensors;
}

}  // namespace opscope::pt2
