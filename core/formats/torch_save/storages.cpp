#include "formats/torch_save/storages.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "base/zip_archive.h"
#include "formats/torch_save/strided_weight.h"

namespace opscope::torch_save {
namespace {

DType storageType(std::string_view name) {
  static const std::map<std::string_view, DType> types = {{"FloatStorage", DType::Float32},
                                                          {"DoubleStorage", DType::Float64},
                                                          {"HalfStorage", DType::Float16},
                                                          {"BFloat16Storage", DType::BFloat16},
                                                          {"LongStorage", DType::Int64},
                                                          {"IntStorage", DType::Int32},
                                                          {"ShortStorage", DType::Int16},
                                                          {"CharStorage", DType::Int8},
                                                          {"ByteStorage", DType::UInt8},
                                                          {"BoolStorage", DType::Bool},
                                                          {"ComplexFloatStorage", DType::Complex64},
                                                          {"ComplexDoubleStorage", DType::Complex128},
                                                          {"QInt8Storage", DType::Int8},
                                                          {"QUInt8Storage", DType::UInt8},
                                                          {"QInt32Storage", DType::Int32},
                                                          {"UntypedStorage", DType::UInt8},
                                                          {"_UntypedStorage", DType::UInt8}};
  const auto found = types.find(name);
  return found == types.end() ? DType::Unknown : found->second;
}

// The folder of an archive's entries is named after the file as it was saved.
std::string folderOfPickle(const ZipArchive& archive) {
  for (const auto& [name, entry] : archive.entries()) {
    const size_t slash = name.find('/');
    if (slash != std::string::npos && name.substr(slash) == "/data.pkl") return name.substr(0, slash + 1);
  }
  malformed("the archive has no data.pkl, so torch.save did not write it");
}

}  // namespace

bool isStorageId(const Pickled& id) {
  return id.kind == Pickled::Kind::Sequence && id.at(0).text == "storage";
}

StorageId readStorageId(const Pickled& id) {
  constexpr size_t longestKey = 255;
  if (id.at(2).asText().size() > longestKey) malformed("the name of a storage is too long");
  StorageId storage = {std::string(id.at(2).text), storageType(id.at(1).name()), id.at(4).asInteger()};
  if (id.asSequence().size() > 5 && id.at(5).kind != Pickled::Kind::None)
    storage.offset = id.at(5).at(1).asInteger();
  endOfView({storage.count}, {1}, storage.offset);
  return storage;
}

bool isOldForm(const MappedFile& file) {
  // A pickle of one long number; later protocols put a frame before it.
  constexpr std::string_view number = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  return file.hasBytesAt(0, "\x80") && (file.hasBytesAt(2, number) || file.hasBytesAt(11, number));
}

SavedFile openSavedArchive(const FilePart& archive, const Task& task) {
  const auto zip = std::make_shared<const ZipArchive>(archive);
  const std::string folder = folderOfPickle(*zip);
  SavedFile saved = {zip->part(folder + "data.pkl")};
  std::string_view bytes = asText(saved.pickleBytes.bytes);
  saved.pickle = takePickle(bytes, task);
  const std::string order = folder + "byteorder";
  saved.isBigEndian = zip->entries().contains(order) && asText(zip->part(order).bytes) == "big";
  saved.storageSize = [zip, data = folder + "data/"](const std::string& key) {
    return withContext(inQuotes(data + key), [&] { return zip->sizeOf(data + key); });
  };
  saved.storage = [zip, data = folder + "data/"](const std::string& key) {
    return withContext(inQuotes(data + key), [&] { return zip->part(data + key); });
  };
  return saved;
}

SavedFile openOldForm(const FilePtr& file, const Task& task) {
  std::string_view rest = asText(file->bytes());
  // The mark, the version, and facts on the writer's machine. Storages are little-endian whatever they say.
  for (int i = 0; i < 3; ++i) takePickle(rest, task);
  SavedFile saved = {{file, file->bytes()}, takePickle(rest, task)};
  const Pickle keys = takePickle(rest, task);

  std::map<std::string, StorageId> ids;
  for (const Pickled& id : saved.pickle.persistentIds) {
    if (!isStorageId(id)) continue;
    const StorageId storage = readStorageId(id);
    ids.try_emplace(storage.key, storage);
  }
  // Each storage is its count of elements in 8 bytes, then the elements. A file may be cut short anywhere.
  auto places = std::make_shared<std::map<std::string, Bytes>>();
  for (const Pickled& key : keys.root.asSequence()) {
    const auto id = ids.extract(std::string(key.asText()));
    if (!id) malformed("the file lists a storage {} that it does not describe", inQuotes(key.text));
    if (id.mapped().dtype == DType::Unknown)
      unsupported("the element type of the storage {} is not implemented", inQuotes(key.text));
    rest.remove_prefix(std::min<size_t>(rest.size(), 8));
    const std::string_view elements = rest.substr(0, id.mapped().count * elementSize(id.mapped().dtype));
    places->emplace(id.key(), asBytes(elements));
    rest.remove_prefix(elements.size());
  }
  saved.storage = [file, places](const std::string& key) {
    const auto found = places->find(key);
    if (found == places->end()) malformed("the file lacks the storage {}", inQuotes(key));
    return FilePart{file, found->second};
  };
  saved.storageSize = [storage = saved.storage](const std::string& key) { return storage(key).bytes.size(); };
  return saved;
}

}  // namespace opscope::torch_save
