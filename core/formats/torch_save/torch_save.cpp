#include "formats/torch_save/torch_save.h"

#include "base/zip_archive.h"
#include "formats/torch_save/contents.h"
#include "formats/weight_files/weight_file.h"

namespace opscope::torch_save {
namespace {

// The pickle is the first entry, so its name shows even in an archive that has lost its directory.
bool startsWithPickle(const MappedFile& file) {
  constexpr size_t nameStart = 30;
  const std::string_view start = asText(file.bytes());
  if (start.size() < nameStart) return false;
  const size_t length = static_cast<uint8_t>(start[26]) | static_cast<uint8_t>(start[27]) << 8;
  return start.substr(nameStart, length).ends_with("/data.pkl");
}

bool isSavedArchive(const MappedFile& file) {
  if (!isZipArchive(file)) return false;
  try {
    const ZipArchive archive(FilePart{.bytes = file.bytes()});
    const std::string folder = folderOfPickle(archive);
    // TorchScript has a data.pkl too.
    return !folder.empty() && !archive.entries().contains(folder + "constants.pkl");
  } catch (const Error&) {
    return startsWithPickle(file);
  }
}

FormatMatch match(const MappedFile& file) {
  const bool isOurs = isOldForm(asText(file.bytes())) || isSavedArchive(file);
  return isOurs ? FormatMatch::Certain : isShardIndex(file) ? FormatMatch::Possible : FormatMatch::No;
}

WeightFile readFile(const FilePart& part, const Task& task) {
  const bool isOld = isOldForm(asText(part.bytes));
  Contents contents = contentsOf(isOld ? openOldForm(part, task) : openSavedArchive(part, task));
  WeightFile file = {isOld ? "torch.save, in its form from before PyTorch 1.6" : "torch.save",
                     {},
                     std::move(contents.notes)};
  file.tensors.reserve(contents.tensors.size());
  for (SavedTensor& tensor : contents.tensors)
    file.tensors.emplace_back(std::move(tensor.name), std::move(tensor.weight));
  if (!contents.fault.empty()) file.problems.push_back(std::move(contents.fault));
  return file;
}

}  // namespace
}  // namespace opscope::torch_save

namespace opscope {

Format torchSaveFormat() {
  return {.id = "torch_save",
          .title = "torch.save",
          .extensions = {".pt", ".pth", ".ckpt", ".bin"},
          .match = torch_save::match,
          .read = [](Model& model, const Task& task) { readWeights(model, torch_save::readFile, task); },
          .rules = noRules,
          .hasGraph = false};
}

}  // namespace opscope
