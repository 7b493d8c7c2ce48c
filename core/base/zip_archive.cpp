#include "base/zip_archive.h"

#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/changed_files.h"
#include "base/limits.h"
#include "base/system_limits.h"
#include "base/text.h"

namespace opscope {
namespace {

constexpr std::string_view entryMark = "PK\3\4";
constexpr size_t entryHeaderBytes = 30;
constexpr uint16_t storedMethod = 0;
constexpr uint16_t deflatedMethod = 8;

template <class Number>
Number numberAt(std::string_view record, uint64_t offset) {
  if (offset > record.size() || record.size() - offset < sizeof(Number))
    malformed("the archive is cut short");
  Number number;
  std::memcpy(&number, record.data() + offset, sizeof number);
  return number;
}

// Gives the records of the directory, and how many bytes were put before the archive once it was written.
std::pair<std::string_view, uint64_t> findDirectory(const FilePart& file) {
  constexpr size_t longestEnd = 22 + UINT16_MAX;  // With a comment.
  constexpr size_t locatorBytes = 20;
  const std::string_view all = asText(file.bytes);
  const size_t tail = all.size() - std::min(all.size(), longestEnd);
  const size_t endInTail = all.substr(tail).rfind("PK\5\6");
  if (endInTail == std::string_view::npos) malformed("the archive is cut short");
  const size_t end = tail + endInTail;
  if (end >= locatorBytes && all.substr(end - locatorBytes).starts_with("PK\6\7")) {
    const std::string_view end64 = asText(file.slice(numberAt<uint64_t>(all, end - locatorBytes + 8), 56));
    return {asText(file.slice(numberAt<uint64_t>(end64, 48), numberAt<uint64_t>(end64, 40))), 0};
  }
  const uint64_t size = numberAt<uint32_t>(all, end + 12);
  return {asText(file.slice(end - size, size)), end - size - numberAt<uint32_t>(all, end + 16)};
}

// Numbers that do not fit in 32 bits are in the extra field with the id 1.
void widenNumbers(ZipArchive::Entry& entry, std::string_view extra) {
  for (size_t at = 0; at + 4 <= extra.size(); at += 4 + numberAt<uint16_t>(extra, at + 2)) {
    if (numberAt<uint16_t>(extra, at) != 1) continue;
    size_t next = at + 4;
    for (uint64_t* number : {&entry.size, &entry.packedSize, &entry.headerOffset}) {
      if (*number == UINT32_MAX) *number = numberAt<uint64_t>(extra, std::exchange(next, next + 8));
    }
  }
}

std::string inflated(Bytes packed, uint64_t size) {
  constexpr uint64_t bestRatio = 1032;
  if (size / bestRatio > packed.size()) malformed("it is shorter than the archive says");
  std::string content(size, '\0');
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(packed.data()));
  stream.next_out = reinterpret_cast<Bytef*>(content.data());
  int status = Z_OK;
  while (status == Z_OK) {
    stream.avail_in = std::min<uint64_t>(packed.size() - stream.total_in, UINT32_MAX);
    stream.avail_out = std::min<uint64_t>(size - stream.total_out, UINT32_MAX);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  const bool isWhole = status == Z_STREAM_END && stream.total_out == size;
  inflateEnd(&stream);
  if (!isWhole) malformed("it is damaged: it does not unpack to the size that the archive says");
  return content;
}

}  // namespace

bool isZipArchive(const MappedFile& file) {
  // Some writers put zeros before each entry to align it.
  return file.hasBytesAt(asText(file.bytes()).substr(0, 4096).find_first_not_of('\0'), entryMark);
}

ZipArchive::ZipArchive(FilePart content) : content_(std::move(content)) {
  constexpr size_t recordBytes = 46;
  auto [records, shift] = findDirectory(content_);
  while (!records.empty()) {
    const size_t nameBytes = numberAt<uint16_t>(records, 28);
    const size_t extraBytes = numberAt<uint16_t>(records, 30);
    const size_t length = recordBytes + nameBytes + extraBytes + numberAt<uint16_t>(records, 32);
    if (!records.starts_with("PK\1\2") || length > records.size())
      malformed("the archive's directory is damaged");
    Entry entry = {.size = numberAt<uint32_t>(records, 24),
                   .packedSize = numberAt<uint32_t>(records, 20),
                   .headerOffset = numberAt<uint32_t>(records, 42),
                   .checksum = numberAt<uint32_t>(records, 16),
                   .method = numberAt<uint16_t>(records, 10),
                   .isEncrypted = (numberAt<uint16_t>(records, 8) & 1) != 0,
                   .isLink = S_ISLNK(numberAt<uint16_t>(records, 40))};
    widenNumbers(entry, records.substr(recordBytes + nameBytes, extraBytes));
    entry.headerOffset += shift;
    std::string written(records.substr(recordBytes, nameBytes));
    std::ranges::replace(written, '\\', '/');  // As some tools of Windows write them.
    const std::filesystem::path name = std::filesystem::path(written).lexically_normal();
    // The Finder packs a note on each file into a folder of its own.
    if (name.has_filename() && name.is_relative() && *name.begin() != ".." && name != "." &&
        *name.begin() != "__MACOSX")
      entries_[name] = entry;
    records.remove_prefix(length);
  }
}

ZipArchive::ZipArchive(const FilePtr& file, const std::map<std::string, Bytes>& parts)
    : content_{file, file->bytes()} {
  for (const auto& [name, bytes] : parts) {
    entries_[name] = {.size = bytes.size(),
                      .packedSize = bytes.size(),
                      .headerOffset = static_cast<uint64_t>(bytes.data() - file->bytes().data()),
                      .isBare = true};
  }
}

const ZipArchive::Entry& ZipArchive::readableEntry(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) malformed("the archive has no such file");
  const Entry& entry = found->second;
  if (entry.isLink) unsupported("the archive holds a link in its place; pack the file itself");
  if (entry.isEncrypted) unsupported("it is encrypted; unpack the archive first");
  if (entry.method != storedMethod && entry.method != deflatedMethod)
    unsupported("it is compressed otherwise than with Deflate; unpack the archive first");
  if (entry.method == storedMethod && entry.size != entry.packedSize)
    malformed("the archive gives it two sizes");
  return entry;
}

Bytes ZipArchive::packedBytes(const Entry& entry) const {
  if (entry.isBare) return content_.slice(entry.headerOffset, entry.size);
  const std::string header = content_.file->read(content_.slice(entry.headerOffset, entryHeaderBytes));
  if (!header.starts_with(entryMark)) malformed("it is not where the archive's directory says");
  return content_.slice(
      entry.headerOffset + entryHeaderBytes + numberAt<uint16_t>(header, 26) + numberAt<uint16_t>(header, 28),
      entry.packedSize);
}

FilePart ZipArchive::part(const std::string& name) const {
  const Entry& entry = readableEntry(name);
  if (entry.method == storedMethod) return {content_.file, packedBytes(entry)};
  const FilePtr file = unpack(name);
  return {file, file->bytes()};
}

FilePtr ZipArchive::unpack(const std::string& name) const {
  const Entry& entry = readableEntry(name);
  const std::scoped_lock lock(mutex_);
  FilePtr& file = unpacked_[name];
  if (file) return file;
  if (entry.size > limits::decompressedBytes - unpackedBytes_)
    overLimit("the archive unpacks to more than the limit of {} GiB", limits::decompressedBytes >> 30);
  constexpr uint64_t worthAsking = 8 << 20;
  if (unpackedBytes_ + entry.size > worthAsking && std::cmp_greater(entry.size, availableMemory())) {
    overLimit("it unpacks to {}, which is past the limit of the memory that is available",
              formatBytes(static_cast<double>(entry.size)));
  }
  const Bytes packed = packedBytes(entry);
  std::string content;
  walkMapping(*content_.file, [&] {
    content = entry.method == storedMethod ? content_.file->read(packed) : inflated(packed, entry.size);
  });
  if (!entry.isBare &&
      crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()) != entry.checksum)
    malformed("it is damaged: its checksum in the archive differs");
  unpackedBytes_ += entry.size;
  return file = MappedFile::inMemory(path() + "/" + name, std::move(content));
}

}  // namespace opscope
