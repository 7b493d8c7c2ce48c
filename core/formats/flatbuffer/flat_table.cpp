#include "formats/flatbuffer/flat_table.h"

#include <algorithm>
#include <bit>

#include "base/file_part.h"

namespace opscope {
namespace {

constexpr uint64_t vtableHeader = 4;  // Its own size and the table's.
constexpr uint64_t tableCost = 16;

// Weights are never copied while a file is read, so what a large file needs has a ceiling.
uint64_t allowanceFor(uint64_t fileSize) {
  return (uint64_t{4} << 20) + std::min(8 * fileSize, uint64_t{1} << 30);
}

}  // namespace

FlatBuffer::FlatBuffer(Bytes bytes) : bytes_(bytes), allowance_(allowanceFor(bytes.size())) {}

FlatBuffer::FlatBuffer(FilePtr file) : FlatBuffer(file->bytes()) { file_ = std::move(file); }

FlatBuffer::FlatBuffer(FilePtr file, Bytes part) : FlatBuffer(part) { file_ = std::move(file); }

Bytes FlatBuffer::range(uint64_t position, uint64_t length) const {
  if (position > bytes_.size() || length > bytes_.size() - position) {
    malformed("the file is cut short or damaged: it refers to {} bytes at offset {}, but has only {}", length,
              position, bytes_.size());
  }
  return bytes_.subspan(position, length);
}

template <class T>
T FlatBuffer::load(uint64_t position) const {
  T value;
  std::memcpy(&value, range(position, sizeof(T)).data(), sizeof(T));
  return value;
}

uint64_t FlatBuffer::follow(uint64_t position) const {
  const auto offset = load<uint32_t>(position);
  if (offset == 0) malformed("the file is damaged: the offset at {} points to itself", position);
  return position + offset;
}

Bytes FlatBuffer::vectorAt(uint64_t position, size_t elementSize) const {
  return range(position + sizeof(uint32_t), uint64_t{load<uint32_t>(position)} * elementSize);
}

std::string FlatBuffer::stringAt(uint64_t position) const {
  const Bytes characters = vectorAt(position, 1);
  spend(characters.size());
  return std::string(asText(characters));
}

void FlatBuffer::spend(uint64_t cost) const {
  if (cost > allowance_) {
    overLimit("the file's tables refer to the same data so often that it is past the limit of {} bytes",
              allowanceFor(bytes_.size()));
  }
  allowance_ -= cost;
}

FlatTable FlatBuffer::root() const { return {*this, follow(0)}; }

FlatTable::FlatTable(const FlatBuffer& buffer, uint64_t position) : buffer_(&buffer), position_(position) {
  buffer.spend(tableCost);
  const uint64_t vtable = position - static_cast<uint64_t>(int64_t{buffer.load<int32_t>(position)});
  const auto size = buffer.load<uint16_t>(vtable);
  if (size < vtableHeader || size % 2 != 0) {
    malformed("the file is damaged: there is no table at offset {}", position);
  }
  buffer.range(vtable, size);
  slots_ = vtable + vtableHeader;
  slotCount_ = static_cast<int>((size - vtableHeader) / sizeof(uint16_t));
}

uint64_t FlatTable::fieldPosition(int slot) const {
  if (slot < 0 || slot >= slotCount_) return 0;
  const auto offset = buffer_->load<uint16_t>(slots_ + slot * sizeof(uint16_t));
  return offset == 0 ? 0 : position_ + offset;
}

Bytes FlatTable::inlineBytes(int slot, size_t size) const {
  const uint64_t field = fieldPosition(slot);
  return field == 0 ? Bytes() : buffer_->range(field, size);
}

Bytes FlatTable::bytes(int slot, size_t elementSize) const {
  const uint64_t field = fieldPosition(slot);
  return field == 0 ? Bytes() : buffer_->vectorAt(buffer_->follow(field), elementSize);
}

Bytes FlatTable::fieldSpace(int slot) const {
  const uint64_t field = fieldPosition(slot);
  if (field == 0) return {};
  // Some builders share a vtable between tables of different sizes, so the last field may be as wide as it is
  // aligned.
  const uint64_t statedEnd = position_ + buffer_->load<uint16_t>(slots_ - sizeof(uint16_t));
  const uint64_t alignedEnd = field + (uint64_t{1} << std::countr_zero(field | sizeof(uint64_t)));
  uint64_t end = std::max(statedEnd, std::min<uint64_t>(alignedEnd, buffer_->bytes_.size()));
  for (int other = 0; other < slotCount_; ++other) {
    if (const uint64_t next = fieldPosition(other); next > field) end = std::min(end, next);
  }
  buffer_->spend(slotCount_);
  return buffer_->range(field, end - field);
}

bool FlatTable::mayBeOffset(int slot) const {
  const uint64_t field = fieldPosition(slot);
  if (field % sizeof(uint32_t) != 0 || fieldSpace(slot).size() < sizeof(uint32_t)) return false;
  const auto offset = scalar<uint32_t>(slot);
  return offset != 0 && offset % sizeof(uint32_t) == 0 && field + offset < buffer_->bytes_.size();
}

void FlatTable::countAsCopied(Bytes bytes) const {
  if (!bytes.empty()) buffer_->spend(bytes.size());
}

Tensor FlatTable::tensor(int slot, DType stored) const {
  // Any byte but 0 is a true bool, whereas a Tensor holds just 0 or 1.
  if (stored == DType::Bool) {
    const Ints values = ints(slot, DType::UInt8);
    return Tensor::fromInts(stored, {std::ssize(values)}, values);
  }
  const Bytes elements = bytes(slot, elementSize(stored));
  countAsCopied(elements);
  return Tensor::fromBytes(stored, {static_cast<int64_t>(elements.size() / elementSize(stored))}, elements);
}

std::vector<uint64_t> FlatTable::targets(int slot) const {
  const Bytes offsets = bytes(slot, sizeof(uint32_t));
  if (offsets.empty()) return {};
  countAsCopied(offsets);
  const auto first = static_cast<uint64_t>(offsets.data() - buffer_->bytes_.data());
  std::vector<uint64_t> positions;
  positions.reserve(offsets.size() / sizeof(uint32_t));
  for (uint64_t at = 0; at < offsets.size(); at += sizeof(uint32_t)) {
    positions.push_back(buffer_->follow(first + at));
  }
  return positions;
}

std::string FlatTable::string(int slot) const {
  const uint64_t field = fieldPosition(slot);
  return field == 0 ? std::string() : buffer_->stringAt(buffer_->follow(field));
}

std::vector<std::string> FlatTable::strings(int slot) const {
  std::vector<std::string> texts;
  for (const uint64_t position : targets(slot)) texts.push_back(buffer_->stringAt(position));
  return texts;
}

FlatTable FlatTable::table(int slot) const {
  const uint64_t field = fieldPosition(slot);
  return field == 0 ? FlatTable() : FlatTable(*buffer_, buffer_->follow(field));
}

std::vector<FlatTable> FlatTable::tables(int slot) const {
  std::vector<FlatTable> found;
  for (const uint64_t position : targets(slot)) found.push_back(FlatTable(*buffer_, position));
  return found;
}

const FilePtr& FlatTable::file() const { return buffer_->file_; }

Bytes FlatTable::bytesAt(uint64_t offset, uint64_t length) const {
  return FilePart{.bytes = buffer_->bytes_}.slice(offset, length);
}

}  // namespace opscope
