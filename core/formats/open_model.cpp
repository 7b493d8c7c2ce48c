#include <algorithm>
#include <filesystem>

#include "base/changed_files.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/catalogs.h"
#include "formats/formats.h"
#include "formats/tensorflow/checkpoint_names.h"
#include "model/catalog.h"

namespace opscope {
namespace {

// What people download or pick by mistake, so that the message can say what to do.
std::string describeStranger(const MappedFile& file) {
  std::string_view text = withoutByteOrderMark(asText(file.bytes()).substr(0, 4096));
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const std::string start = lowerCase(text.substr(0, 64));
  if (text.empty() && file.size() <= 4096) return "the file is empty";
  if (start.starts_with("version https://git-lfs")) {
    return "it is a Git LFS pointer, not the model; fetch the model with 'git lfs pull'";
  }
  if (start.starts_with("<!doctype html") || start.starts_with("<html") || start.starts_with("<head")) {
    return "it is an HTML page, not a model; download the raw file instead";
  }
  if (file.hasBytesAt(0, "PK\x03\x04")) {
    return "it is a ZIP archive; unpack it, or if it is a PyTorch or Keras file, export it to ONNX or TFLite";
  }
  if (file.hasBytesAt(0, "\x1f\x8b\x08")) return "it is compressed with gzip; unpack it first";
  if (file.hasBytesAt(0, "\x89HDF")) return "it is an HDF5 file; export the Keras model as a SavedModel";
  if (file.hasBytesAt(0, "\x93NUMPY")) return "it is a .npy tensor, not a model";
  if (file.hasBytesAt(0, "\xff\xfe") || file.hasBytesAt(0, "\xfe\xff"))
    return "it is UTF-16 text; save it as UTF-8";
  return "";
}

// The formats to try, the likeliest first.
std::vector<const Format*> candidatesFor(const MappedFile& file) {
  const std::string extension = lowerExtension(file.path());
  std::vector<std::pair<int, const Format*>> ranked;
  for (const Format& format : allFormats()) {
    const Match match = format.match(file);
    const bool named = std::count(format.extensions.begin(), format.extensions.end(), extension) > 0;
    if (match != Match::No) ranked.emplace_back((match == Match::Certain ? 0 : 2) + (named ? 0 : 1), &format);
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
  format.read(*model, task);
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
  malformed("the folder holds no SavedModel, checkpoint or event file");
}

}  // namespace

ModelPtr readModel(const FilePtr& file, const Task& task) {
  if (const std::string stranger = describeStranger(*file); !stranger.empty()) malformed("{}", stranger);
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
