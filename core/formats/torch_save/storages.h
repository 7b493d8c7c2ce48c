#pragma once

#include <functional>

#include "base/file_part.h"
#include "formats/torch_save/pickle.h"
#include "tensor/dtype.h"

namespace opscope::torch_save {

// A torch.save file: its pickle, and the storages of raw elements that the pickle names.
struct SavedFile {
  FilePart pickleBytes;
  Pickle pickle;
  bool isBigEndian = false;
  // Both throw if the file lacks that storage. Only the second reads, and it outlives the pickle.
  std::function<uint64_t(const std::string& key)> storageSize;
  std::function<FilePart(const std::string& key)> storage;
};

// What a persistent id says of a storage.
struct StorageId {
  std::string key;
  DType dtype = DType::Unknown;
  int64_t count = 0;
  int64_t offset = 0;  // The first versions saved parts of storages.
};

bool isStorageId(const Pickled& id);
StorageId readStorageId(const Pickled& id);

// The form from before PyTorch 1.6: five pickles in a row, then the storages.
bool isOldForm(const MappedFile& file);

// These walk the file's mapping, as do all that read the pickle.
SavedFile openSavedArchive(const FilePart& archive, const Task& task);
SavedFile openOldForm(const FilePtr& file, const Task& task);

}  // namespace opscope::torch_save
