#pragma once

#include <map>

#include "base/folder.h"

namespace opscope {

// A file in a model's folder that holds some of its weights. A model may have thousands, so it is open only
// while one is read.
class DataFile {
 public:
  DataFile(Folder folder, std::string name);

  // Throws if it is not the file that was there when the model was opened: its weights would be mixed with
  // those that have been read.
  FilePart open() const;

 private:
  friend class DataFiles;

  Folder folder_;
  std::string name_;
  std::string fault_;  // Why it could not be opened with the model.
  FileVersion version_;
  uint64_t usedBytes_ = 0;
};

// Where one model lies, and the files there that hold its weights.
class DataFiles {
 public:
  // `modelFile` is a name in `folder`, or a path if that is left out.
  explicit DataFiles(const std::string& modelFile, const Folder& folder = Folder(""));

  const Folder& folder() const { return folder_; }  // That which holds the model's file.
  const std::string& modelName() const { return modelName_; }

  // A name that is known already is only looked up, so a model's writer may call it too. A weight in the
  // file ends at byte `end`.
  std::shared_ptr<const DataFile> add(const std::string& name, uint64_t end);

  // One for each file that is missing or cannot hold its weights.
  std::vector<std::string> problems() const;
  bool holdsWeights() const { return !files_.empty(); }
  // Of the files on disk beside the model's own, of which an archive has none.
  size_t count() const { return folder_.isInArchive() ? 0 : files_.size(); }
  uint64_t bytes() const;

 private:
  Folder folder_;
  std::string modelName_;
  std::map<std::string, std::shared_ptr<DataFile>> files_;
};

}  // namespace opscope
