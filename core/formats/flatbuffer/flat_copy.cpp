#include "formats/flatbuffer/flat_copy.h"

#include <algorithm>

#include "base/error.h"

namespace opscope {
namespace {

// Numbers are little-endian, so padding that is copied with one does not change it.
void copyNumber(const FlatTable& table, int slot, FlatSpec& copy) {
  const size_t space = table.fieldSpace(slot).size();
  if (space >= sizeof(uint64_t)) {
    copy.scalar(slot, table.scalar<uint64_t>(slot));
  } else if (space >= sizeof(uint32_t)) {
    copy.scalar(slot, table.scalar<uint32_t>(slot));
  } else if (space >= sizeof(uint16_t)) {
    copy.scalar(slot, table.scalar<uint16_t>(slot));
  } else {
    copy.scalar(slot, table.scalar<uint8_t>(slot));
  }
}

}  // namespace

FlatSpec copyTable(const FlatTable& table, const TableFields& fields) {
  FlatSpec copy;
  for (int slot = 0; slot < table.slotCount(); ++slot) {
    const auto isAmong = [&](const std::vector<int>& slots) { return std::ranges::count(slots, slot) > 0; };
    if (!table.has(slot) || isAmong(fields.leftOut)) continue;
    if (isAmong(fields.strings)) {
      copy.string(slot, table.string(slot));
    } else if (isAmong(fields.stringVectors)) {
      copy.strings(slot, table.strings(slot));
    } else if (isAmong(fields.vectors8)) {
      copy.bytes(slot, table.bytes(slot));
    } else if (isAmong(fields.vectors16)) {
      copy.vector(slot, table.tensor(slot, DType::UInt16));
    } else if (isAmong(fields.vectors32)) {
      copy.vector(slot, table.tensor(slot, DType::UInt32));
    } else if (isAmong(fields.vectors64)) {
      copy.vector(slot, table.tensor(slot, DType::UInt64));
    } else if (isAmong(fields.numbers) || !table.mayBeOffset(slot)) {
      copyNumber(table, slot, copy);
    } else {
      unsupported("it has a field with the id {}, which opscope does not know and so cannot copy exactly",
                  slot);
    }
  }
  return copy;
}

int32_t Renumbering::operator()(int64_t old) {
  if (old < 0 || old >= std::ssize(indices_))
    malformed("it refers to entry {} of a list of {}", old, indices_.size());
  if (indices_[old] < 0) {
    indices_[old] = static_cast<int32_t>(olds_.size());
    olds_.push_back(static_cast<int32_t>(old));
  }
  return indices_[old];
}

}  // namespace opscope
