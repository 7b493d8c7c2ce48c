#include "base/data_files.h"

#include "base/text.h"

namespace opscope {

DataFile::DataFile(Folder folder, std::string name) : folder_(std::move(folder)), name_(std::move(name)) {
  try {
    version_ = folder_.versionOf(name_);
  } catch (const Error& error) {
    fault_ = error.what();
  }
}

FilePart DataFile::open() const {
  return withContext("external data", [&] {
    if (!fault_.empty()) malformed("{}", fault_);
    FilePart part = folder_.openPart(name_);
    if (!folder_.isInArchive() && part.file->version() != version_)
      malformed("{} has changed since the model was opened; reload it", inQuotes(name_));
    return part;
  });
}

DataFiles::DataFiles(const std::string& modelFile, const Folder& folder)
    : folder_(folder.aroundFile(modelFile)), modelName_(std::filesystem::path(modelFile).filename()) {}

std::shared_ptr<const DataFile> DataFiles::add(const std::string& name, uint64_t end) {
  std::shared_ptr<DataFile>& file = files_[name];
  if (!file) file = std::make_shared<DataFile>(folder_, name);
  if (end > file->usedBytes_) file->usedBytes_ = end;
  return file;
}

std::vector<std::string> DataFiles::problems() const {
  std::vector<std::string> problems;
  for (const auto& [name, file] : files_) {
    if (!file->fault_.empty()) {
      problems.push_back("external data: " + file->fault_);
    } else if (file->version_.size < file->usedBytes_) {
      problems.push_back(
          fmt::format("external data: {} is cut short: it has {} bytes, but the model needs {}",
                      inQuotes(name), file->version_.size, file->usedBytes_));
    }
  }
  return problems;
}

uint64_t DataFiles::bytes() const {
  uint64_t total = 0;
  for (const auto& [name, file] : files_) total += file->version_.size;
  return folder_.isInArchive() ? 0 : total;
}

}  // namespace opscope
