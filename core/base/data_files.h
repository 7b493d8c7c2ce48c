#pragma once

#include <map>
#include <vector>

#include "base/mapped_file.h"

namespace opscope {

// A file beside a model that holds some of its weights. A model may have thousands, so it is open only while
// one is read.
class DataFile {
 public:
  DataFile(std::string modelPath, std::string location);

  // Throws if it is not the file that was there when the model was opened: its weights would be mixed with
  // those that have been read.
  FilePtr open() const;

 private:
  friend class DataFiles;

  std::string modelPath_;
  std::string location_;
  std::string fault_;  // Why it could not be opened with the model.
  FileVersion version_;
  uint64_t usedBytes_ = 0;
};

// The data files of one model.
class DataFiles {
 public:
  explicit DataFiles(std::string modelPath) : modelPath_(std::move(modelPath)) {}

  // A location that is known already is only looked up, so a model's writer may call it too. A weight in the
  // file ends at byte `end`.
  std::shared_ptr<const DataFile> add(const std::string& location, uint64_t end);

  // One for each file that is missing or cannot hold its weights.
  std::vector<std::string> problems() const;
  size_t count() const { return files_.size(); }
  uint64_t bytes() const;

 private:
  std::string modelPath_;
  std::map<std::string, std::shared_ptr<DataFile>> files_;
};

}  // namespace opscope
