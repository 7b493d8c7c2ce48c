#include "formats/tensorflow/sorted_table.h"

#include <snappy.h>

#include "base/error.h"
#include "formats/protobuf/wire.h"
#include "formats/tensorflow/checksum.h"

namespace opscope::tensorflow {
namespace {

constexpr size_t footerSize = 48;
constexpr std::string_view magic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
constexpr char snappyCompressed = 1;
// Keys share prefixes and blocks may be named twice, so a small file could stand for a huge table.
constexpr size_t maxTableBytes = size_t{1} << 30;

class TableReader {
 public:
  explicit TableReader(const MappedFile& file) : file_(file) {}

  // The entries of the block whose offset and size are at the front of `handle`.
  std::map<std::string, std::string> entries(Bytes handle) {
    const std::string block = readBlock(handle);
    Bytes rest = asBytes(block);
    // The block ends in a list of places where a search may start, and their count.
    const uint64_t trailer = rest.size() < 4 ? 4 : (littleEndian(rest.last(4)) + 1) * 4;
    require(trailer <= rest.size());
    rest = rest.first(rest.size() - trailer);
    std::map<std::string, std::string> result;
    for (std::string key; !rest.empty();) {
      const uint64_t shared = wire::takeVarint(rest);
      const uint64_t added = wire::takeVarint(rest);
      const uint64_t valueSize = wire::takeVarint(rest);
      require(shared <= key.size() && added <= rest.size() && valueSize <= rest.size() - added);
      spend(shared);
      key.resize(shared);
      key += asText(rest.first(added));
      result[key] = asText(rest.subspan(added, valueSize));
      rest = rest.subspan(added + valueSize);
    }
    return result;
  }

 private:
  static void require(bool sound) {
    if (!sound) malformed("the checkpoint's index is damaged");
  }

  void spend(size_t bytes) {
    spent_ += bytes;
    if (spent_ > maxTableBytes) overLimit("the checkpoint's index unpacks to more than 1 GB");
  }

  std::string readBlock(Bytes handle) {
    const uint64_t offset = wire::takeVarint(handle);
    const std::string_view stored = asText(file_.slice(offset, wire::takeVarint(handle)));
    const Bytes trailer = file_.slice(offset + stored.size(), 5);
    require(maskedChecksum(file_.slice(offset, stored.size() + 1)) == littleEndian(trailer.last(4)));
    spend(stored.size());
    if (asText(trailer)[0] != snappyCompressed) return std::string(stored);
    size_t size = 0;
    require(snappy::GetUncompressedLength(stored.data(), stored.size(), &size));
    spend(size);
    std::string block;
    require(snappy::Uncompress(stored.data(), stored.size(), &block));
    return block;
  }

  const MappedFile& file_;
  size_t spent_ = 0;
};

}  // namespace

bool isSortedTable(const MappedFile& file) {
  return file.size() >= footerSize && asText(file.bytes()).ends_with(magic);
}

std::map<std::string, std::string> readSortedTable(const MappedFile& file) {
  if (!isSortedTable(file)) malformed("it is not a checkpoint's index, or it is truncated");
  // The footer names a block of filters, which is skipped, and then the block that lists all others.
  Bytes footer = file.bytes().last(footerSize);
  wire::takeVarint(footer);
  wire::takeVarint(footer);
  TableReader reader(file);
  std::map<std::string, std::string> table;
  for (const auto& [lastKey, handle] : reader.entries(footer)) table.merge(reader.entries(asBytes(handle)));
  return table;
}

}  // namespace opscope::tensorflow
