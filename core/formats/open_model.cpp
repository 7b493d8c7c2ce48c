#include <algorithm>
#include <filesystem>

#include "base/changed_files.h"
#include "base/data_files.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/catalogs.h"
#include "formats/foreign_files.h"
#include "formats/formats.h"
#include "formats/tensorflow/checkpoint_names.h"
#include "model/catalog.h"

namespace opscope {
namespace {

// The formats to try, the likeliest first.
std::vector<const Format*> candidatesFor(const MappedFile& file) {
  const std::string extension = lowerExtension(file.path());
  std::vector<std::pair<int, const Format*>> ranked;
  for (const Format& format : allFormats()) {
    const FormatMatch match = format.match(file);
    const bool named = std::count(format.extensions.begin(), format.extensions.end(), extension) > 0;
    if (match != FormatMatch::No) ranked.emplace_back((match == FormatMatch::Certain ? 0 : 2) + (named ? 0 : 1), &format);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<const Format*> candidates;
  for (const auto& [rank, format] : ranked) {
    candidates.push_back(format);
    if (rank < 2) break;
  }
  return candidates;
}

ModelPtr readAs(const Format& format, const FilePtr& file, const Task& task) {
  auto model = std::make_shared<Model>();
  model->path = file->path();
  model->formatId = format.id;
  model->file = file;
  model->catalog = Catalog::shipped(model->formatId);
  model->dataFiles = std::make_shared<DataFiles>(model->path);
  format.read(*model, task);
  for (const std::string& problem : model->dataFiles->problems()) model->problems.push_back({problem});
  linkModel(*model);
  applyUserCatalog(*model);
  return model;
}

std::string modelFileAt(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return tensorflow::fileOfCheckpoint(path);
  for (const Format& format : allFormats()) {
    std::string file = format.fileInFolder != nullptr ? format.fileInFolder(path) : "";
    if (!file.empty()) return file;
  }
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path, ignored)) {
    const std::string name = entry.path().filename();
    if (hasModelExtension(name) && !name.starts_with('.') && entry.is_regular_file(ignored))
      names.push_back(name);
  }
  if (names.size() == 1) return std::filesystem::path(path) / names[0];
  if (names.empty()) refuseByName(path);
  if (names.empty()) malformed("the folder holds no model file, SavedModel, checkpoint or event file");
  std::sort(names.begin(), names.end());
  malformed("the folder holds {} models; name one of them: {}", names.size(),
            printable(joined(names, ", "), 300));
}

}  // namespace

bool hasModelExtension(const std::string& path) {
  const std::string extension = lowerExtension(path);
  return std::any_of(allFormats().begin(), allFormats().end(), [&](const Format& format) {
    return std::count(format.extensions.begin(), format.extensions.end(), extension) > 0;
  });
}

ModelPtr readModel(const FilePtr& file, const Task& task) {
  refuseByContent(*file);
  task.report("Reading");
  std::exception_ptr firstFailure;
  for (const Format* format : candidatesFor(*file)) {
    try {
      return readAs(*format, file, task);
    } catch (const Error&) {
      if (!firstFailure) firstFailure = std::current_exception();
    } catch (const std::bad_alloc&) {
      overLimit("there is not enough memory to open it");
    }
  }
  refuseByName(file->path());
  if (firstFailure) std::rethrow_exception(firstFailure);
  unsupported("it is not a TensorFlow, MindSpore Lite, ONNX, TFLite or SameDiff model, or it is damaged");
}

ModelPtr openModel(const std::string& path, const Task& task) {
  return withContext(printable(path), [&] {
    const FilePtr file = MappedFile::open(modelFileAt(path));
    ModelPtr model;
    walkMapping(*file, [&] { model = readModel(file, task); });
    return model;
  });
}

}  // namespace opscope
