#include <zip.h>

#include <array>
#include <memory>
#include <mutex>

#include "base/error.h"
#include "base/limits.h"
#include "base/system_limits.h"
#include "base/text.h"
#include "tensor/npy.h"
#include "tensor/npz_writer.h"

namespace opscope {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive openArchive(const std::string& path) {
  protectFile(path);
  int code = 0;
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  malformed("cannot open it as .npz: {}", cause);
}

[[noreturn]] void refuse(const Archive& archive) {
  throw Error(ErrorKind::System, zip_strerror(archive.get()));
}

using Entry = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

Entry openEntry(const Archive& archive, const zip_stat_t& entry) {
  Entry file(zip_fopen_index(archive.get(), entry.index, 0), zip_fclose);
  if (!file) refuse(archive);
  return file;
}

TensorType readType(const Archive& archive, const zip_stat_t& entry) {
  constexpr size_t longestHeader = 10'000;  // numpy refuses longer ones too.
  std::string head(longestHeader, '\0');
  const Entry file = openEntry(archive, entry);
  const zip_int64_t count = zip_fread(file.get(), head.data(), head.size());
  if (count < 0) malformed("{}", zip_file_strerror(file.get()));
  return parseNpyType(asBytes(head).first(count));
}

std::string readEntry(const Archive& archive, const zip_stat_t& entry) {
  if (entry.size > limits::decompressedBytes)
    overLimit("it unpacks to more than the limit of {} GiB", limits::decompressedBytes >> 30);
  const Entry file = openEntry(archive, entry);
  constexpr double copies = 3;  // The text as it grows, and the tensor.
  requireMemory(static_cast<double>(entry.size) * copies,
                "it unpacks to " + formatBytes(static_cast<double>(entry.size)) + ", which");
  // The stated size may be a lie, so memory grows only with what really comes. Reading to the end checks the
  // CRC.
  std::string content;
  std::string block(size_t{1} << 16, '\0');
  while (const zip_int64_t count = zip_fread(file.get(), block.data(), block.size())) {
    if (count < 0) malformed("{}", zip_file_strerror(file.get()));
    content.append(block, 0, count);
    if (content.size() > entry.size) malformed("it is longer than the archive says");
  }
  return content;
}

// The entries that are tensors, each with its name.
std::vector<std::pair<std::string, zip_stat_t>> listEntries(const Archive& archive) {
  std::vector<std::pair<std::string, zip_stat_t>> entries;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), i, 0, &entry) != 0) refuse(archive);
    const std::string_view name = entry.name;
    // The Finder packs a note on each file beside it.
    if (name.ends_with(".npy") && !name.starts_with("__MACOSX/"))
      entries.emplace_back(name.substr(0, name.size() - 4), entry);
  }
  if (entries.empty()) malformed("the archive holds no .npy files");
  return entries;
}

Tensor readTensor(const Archive& archive, const std::string& name, const zip_stat_t& entry) {
  return withContext(inQuotes(name), [&] { return parseNpy(asBytes(readEntry(archive, entry))); });
}

}  // namespace

NamedTensors readNpz(const std::string& path) {
  return withContext(path, [&] {
    const Archive archive = openArchive(path);
    NamedTensors tensors;
    uint64_t room = limits::decompressedBytes;
    for (const auto& [name, entry] : listEntries(archive)) {
      if (entry.size > room)
        overLimit("it unpacks to more than the limit of {} GiB", limits::decompressedBytes >> 30);
      room -= entry.size;
      tensors.emplace_back(name, readTensor(archive, name, entry));
    }
    return tensors;
  });
}

std::vector<std::pair<std::string, Weight>> openNpz(const std::string& path) {
  return withContext(path, [&] {
    const auto archive = std::make_shared<Archive>(openArchive(path));
    const auto reading = std::make_shared<std::mutex>();  // An archive serves one thread at a time.
    std::vector<std::pair<std::string, Weight>> tensors;
    for (const auto& named : listEntries(*archive)) {
      const TensorType type =
          withContext(inQuotes(named.first), [&] { return readType(*archive, named.second); });
      tensors.emplace_back(named.first, Weight(type.dtype, toInts(*type.shape), [=] {
                             const std::scoped_lock lock(*reading);
                             return withContext(
                                 path, [&] { return readTensor(*archive, named.first, named.second); });
                           }));
    }
    return tensors;
  });
}

void NpzWriter::add(const std::string& name, const Tensor& tensor) {
  const auto [header, elements] = encodeNpyParts(tensor);
  archive_.add(name + ".npy", {asBytes(header), elements.bytes()});
}

void NpzWriter::finish(std::string_view comment) {
  if (archive_.empty()) malformed("{}: there is no tensor to save", file_.path());
  archive_.finish(comment);
}

void appendNpz(OutputFile& file, const NamedTensors& tensors, std::string_view comment) {
  NpzWriter writer(file);
  for (const auto& [name, tensor] : tensors) writer.add(name, tensor);
  writer.finish(comment);
}

}  // namespace opscope
