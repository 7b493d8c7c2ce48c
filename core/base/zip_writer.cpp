#include "base/zip_writer.h"

#include <zlib.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace opscope {
namespace {

// Little-endian fields, each with its width in bytes.
std::string zipFields(std::initializer_list<std::pair<uint64_t, int>> fields) {
  std::string bytes;
  for (const auto& [value, width] : fields) {
    for (int i = 0; i < width; ++i) bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

// Sizes and offsets always take the 64-bit form, as in numpy's own files.
constexpr uint64_t zip64Version = 45;
constexpr uint64_t seeZip64 = 0xffffffff;

}  // namespace

void ZipWriter::write(std::string_view bytes) {
  file_.append(bytes);
  offset_ += bytes.size();
}

void ZipWriter::add(const std::string& name, std::initializer_list<Bytes> parts) {
  if (name.size() > UINT16_MAX || name.find('\0') != std::string::npos)
    malformed("cannot save {}: an archive cannot hold that name", inQuotes(name));
  if (!names_.insert(name).second) malformed("cannot save {} twice", inQuotes(name));
  uint64_t size = 0;
  uLong checksum = 0;
  for (const Bytes part : parts) {
    size += part.size();
    if (!part.empty()) checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  const uint64_t flags = printable(name) == name ? 1 << 11 : 0;  // The name is UTF-8.
  constexpr uint64_t firstOf1980 = 0x21;
  const std::string shared = zipFields({{zip64Version, 2},
                                        {flags, 2},
                                        {0, 2},
                                        {0, 2},
                                        {firstOf1980, 2},
                                        {checksum, 4},
                                        {seeZip64, 4},
                                        {seeZip64, 4},
                                        {name.size(), 2}});
  directory_ += zipFields({{0x02014b50, 4}, {zip64Version, 2}}) + shared +
                zipFields({{28, 2}, {0, 2}, {0, 2}, {0, 2}, {0, 4}, {seeZip64, 4}}) + name +
                zipFields({{1, 2}, {24, 2}, {size, 8}, {size, 8}, {offset_, 8}});
  write(zipFields({{0x04034b50, 4}}) + shared + zipFields({{20, 2}}) + name +
        zipFields({{1, 2}, {16, 2}, {size, 8}, {size, 8}}));
  for (const Bytes part : parts) write(asText(part));
}

void ZipWriter::finish(std::string_view comment) {
  const uint64_t start = offset_;
  const uint64_t count = names_.size();
  write(directory_);
  const uint64_t end = offset_;
  write(zipFields({{0x06064b50, 4},
                   {44, 8},
                   {zip64Version, 2},
                   {zip64Version, 2},
                   {0, 4},
                   {0, 4},
                   {count, 8},
                   {count, 8},
                   {end - start, 8},
                   {start, 8}}));
  write(zipFields({{0x07064b50, 4}, {0, 4}, {end, 8}, {1, 4}}));
  const uint64_t shortCount = std::min<uint64_t>(count, UINT16_MAX);
  write(zipFields({{0x06054b50, 4},
                   {0, 2},
                   {0, 2},
                   {shortCount, 2},
                   {shortCount, 2},
                   {std::min(end - start, seeZip64), 4},
                   {std::min(start, seeZip64), 4},
                   {comment.size(), 2}}));
  write(comment);
}

}  // namespace opscope
