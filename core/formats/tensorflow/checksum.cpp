#include "formats/tensorflow/checksum.h"

#include <bit>
#include <cstring>

namespace opscope::tensorflow {
namespace {

// step[k][b] is the remainder of byte b followed by k zero bytes, so that eight bytes take one round.
struct Tables {
  uint32_t step[8][256];
};

constexpr Tables makeTables() {
  constexpr uint32_t castagnoli = 0x82f63b78;
  Tables tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables.step) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ ((remainder & 1) * castagnoli);
      table[byte] = remainder;
    }
  }
  return tables;
}

constexpr Tables tables = makeTables();

}  // namespace

uint32_t maskedChecksum(Bytes bytes) {
  uint32_t crc = UINT32_MAX;
  const std::byte* at = bytes.data();
  for (size_t words = bytes.size() / 8; words > 0; --words, at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, at, 8);
    word ^= crc;
    crc = 0;
    for (int k = 0; k < 8; ++k) crc ^= tables.step[7 - k][(word >> 8 * k) & 0xff];
  }
  for (const std::byte byte : bytes.last(bytes.size() % 8)) {
    crc = (crc >> 8) ^ tables.step[0][(crc ^ static_cast<uint32_t>(byte)) & 0xff];
  }
  return std::rotr(~crc, 15) + 0xa282ead8;
}

uint64_t littleEndian(Bytes bytes) {
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

}  // namespace opscope::tensorflow
