#include "formats/flatbuffer/flat_copy.h"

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

FlatSpec copyTable(const FlatTable& table, std::string_view layout) {
  FlatSpec copy;
  for (int slot = 0; slot < table.slotCount(); ++slot) {
    if (!table.has(slot)) continue;
    switch (slot < std::ssize(layout) ? layout[slot] : '?') {
      case '-': break;
      case 's': copy.string(slot, table.string(slot)); break;
      case 'S': copy.strings(slot, table.strings(slot)); break;
      case '1': copy.bytes(slot, table.bytes(slot)); break;
      case '2': copy.vector(slot, table.tensor(slot, DType::UInt16)); break;
      case '4': copy.vector(slot, table.tensor(slot, DType::UInt32)); break;
      case '8': copy.vector(slot, table.tensor(slot, DType::UInt64)); break;
      case '?':
        if (table.mayBeOffset(slot)) {
          unsupported("it has a field with the id {}, which opscope does not know and so cannot copy exactly",
                      slot);
        }
        [[fallthrough]];
      default: copyNumber(table, slot, copy);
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
