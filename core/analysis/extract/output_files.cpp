#include "analysis/extract/output_files.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "formats/formats.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

bool isSameFile(const std::string& a, const std::string& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing);
}

// Whether a model could name this file as its data: see openBeside.
bool isWithinReach(const std::string& path, const Model& model) {
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  const auto holdsTarget = [&](const fs::path& folder) {
    return std::mismatch(folder.begin(), folder.end(), target.begin(), target.end()).first == folder.end();
  };
  const fs::path file = fs::absolute(model.path);
  return holdsTarget(fs::weakly_canonical(file.parent_path())) ||
         holdsTarget(fs::weakly_canonical(file).parent_path());
}

// Weights are read lazily and from any file beside the model, so only what cannot be weights is replaced.
bool isEarlierResult(const std::string& path, const Model& model) {
  const FilePtr file = MappedFile::open(path);
  if (lowerExtension(path) == ".npz") return file->hasBytesAt(0, "PK");
  return lowerExtension(path) == partExtension(model) && formatById(model.formatId).match(*file) != Match::No;
}

void checkTarget(const std::string& path, const ExtractRequest& request) {
  const Model& model = *request.model;
  if (!fs::exists(path)) return;
  if (!fs::is_regular_file(path)) malformed("{} is not a regular file", path);
  if (isSameFile(path, model.path) || isSameFile(path, model.file->path()))
    malformed("{} is the model itself; it is never overwritten", path);
  for (const std::string& used : request.filesInUse) {
    if (isSameFile(path, used)) malformed("{} is an input of this run; it is never overwritten", path);
  }
  if (fs::file_size(path) > 0 && isWithinReach(path, model) && !isEarlierResult(path, model)) {
    malformed("{} lies in the model's folder and may hold its data; it is never overwritten", path);
  }
}

// An earlier extraction's file must not pass for this one's.
std::string saveOrRemove(const std::string& path, const NamedTensors& tensors) {
  if (tensors.empty()) {
    fs::remove(path);
    return "";
  }
  writeNpz(path, tensors);
  return path;
}

}  // namespace

OutputFiles::OutputFiles(const ExtractRequest& request) : model_(request.path) {
  const std::string own = partExtension(*request.model);
  const std::string extension = lowerExtension(model_);
  bool misleads = extension == ".pbtxt" || extension == ".npz";
  for (const Format& format : allFormats())
    misleads = misleads || (format.extensions[0] == extension && extension != own);
  if (misleads)
    malformed("the part is a binary file of the model's own format, so end its name in {}, not {}", own,
              extension);
  checkTarget(model_, request);
  if (!request.withData) return;
  inputs_ = fs::path(model_).replace_extension(".inputs.npz");
  expected_ = fs::path(model_).replace_extension(".expected.npz");
  checkTarget(inputs_, request);
  checkTarget(expected_, request);
}

void OutputFiles::write(const std::string& model, const NamedTensors& inputs, const NamedTensors& expected,
                        Extraction& extraction) const {
  if (!inputs_.empty()) {
    extraction.inputsFile = saveOrRemove(inputs_, inputs);
    extraction.expectedFile = saveOrRemove(expected_, expected);
  }
  writeFile(model_, model);
}

}  // namespace opscope
