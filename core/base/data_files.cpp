#include "base/data_files.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace opscope {

DataFile::DataFile(std::string modelPath, std::string location)
    : modelPath_(std::move(modelPath)), location_(std::move(location)) {
  try {
    version_ = openBeside(modelPath_, location_)->version();
  } catch (const Error& error) {
    fault_ = error.what();
  }
}

FilePtr DataFile::open() const {
  return withContext("external data", [&] {
    if (!fault_.empty()) malformed("{}", fault_);
    FilePtr file = openBeside(modelPath_, location_);
    if (file->version() != version_)
      malformed("{} has changed since the model was opened; reload it", inQuotes(location_));
    return file;
  });
}

std::shared_ptr<const DataFile> DataFiles::add(const std::string& location, uint64_t end) {
  std::shared_ptr<DataFile>& file = files_[location];
  if (!file) file = std::make_shared<DataFile>(modelPath_, location);
  if (end > file->usedBytes_) file->usedBytes_ = end;
  return file;
}

std::vector<std::string> DataFiles::problems() const {
  std::vector<std::string> problems;
  for (const auto& [location, file] : files_) {
    if (!file->fault_.empty()) {
      problems.push_back("external data: " + file->fault_);
    } else if (file->version_.size < file->usedBytes_) {
      problems.push_back(
          fmt::format("external data: {} is cut short: it has {} bytes, but the model needs {}",
                      inQuotes(location), file->version_.size, file->usedBytes_));
    }
  }
  return problems;
}

uint64_t DataFiles::bytes() const {
  uint64_t total = 0;
  for (const auto& [location, file] : files_) total += file->version_.size;
  return total;
}

}  // namespace opscope
