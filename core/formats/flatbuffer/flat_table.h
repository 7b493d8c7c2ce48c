#pragma once

#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "base/mapped_file.h"
#include "tensor/tensor.h"

// Reads FlatBuffers by field id, with no generated code. Every offset is checked before it is followed, and
// one that leads out of the file throws Error. Nothing needs to be aligned, and the file may have any size.
namespace opscope {

class FlatBuffer;

// A handle to one table, good for as long as its FlatBuffer. An absent table is false, and reads as one whose
// fields are all absent. An absent vector or string reads as empty.
class FlatTable {
 public:
  FlatTable() = default;

  explicit operator bool() const { return buffer_ != nullptr; }
  int slotCount() const { return slotCount_; }  // One more than the highest id that it could hold.
  bool has(int slot) const { return fieldPosition(slot) != 0; }

  template <class T>
  T scalar(int slot, T fallback = {}) const {
    static_assert(!std::is_same_v<T, bool>, "a bool is read with flag()");
    const Bytes bytes = inlineBytes(slot, sizeof(T));
    if (!bytes.empty()) std::memcpy(&fallback, bytes.data(), sizeof(T));
    return fallback;
  }
  bool flag(int slot, bool fallback = false) const { return scalar<uint8_t>(slot, fallback ? 1 : 0) != 0; }
  Bytes inlineBytes(int slot, size_t size) const;  // Of a scalar or a struct. Empty if it is absent.

  std::string string(int slot) const;
  std::vector<std::string> strings(int slot) const;
  FlatTable table(int slot) const;
  std::vector<FlatTable> tables(int slot) const;
  int64_t tableCount(int slot) const { return std::ssize(bytes(slot, sizeof(uint32_t))) / 4; }

  // Vectors of numbers that the file stores as `stored`.
  Tensor tensor(int slot, DType stored) const;  // Of rank 1.
  Ints ints(int slot, DType stored = DType::Int32) const { return tensor(slot, stored).toInts(); }
  std::vector<double> numbers(int slot, DType stored = DType::Float32) const {
    return tensor(slot, stored).toDoubles();
  }
  // A vector's elements as a span of the file. They are not touched, so this is how weights are kept.
  Bytes bytes(int slot, size_t elementSize = 1) const;

  // For copying fields whose types are not known. The bytes that a field takes in the table, with any padding
  // after it.
  Bytes fieldSpace(int slot) const;
  bool mayBeOffset(int slot) const;  // False if it can only be a number.

  // For a caller that decodes such a span while the file is opened. See FlatBuffer.
  void countAsCopied(Bytes bytes) const;

  // These are not for an absent table.
  const FilePtr& file() const;
  Bytes bytesAt(uint64_t offset, uint64_t length) const;  // From the start of the FlatBuffer.

 private:
  friend class FlatBuffer;
  FlatTable(const FlatBuffer& buffer, uint64_t position);

  uint64_t fieldPosition(int slot) const;  // 0 if it is absent.
  std::vector<uint64_t> targets(int slot) const;

  const FlatBuffer* buffer_ = nullptr;
  uint64_t position_ = 0;
  uint64_t slots_ = 0;  // Where the vtable's entries start.
  int slotCount_ = 0;
};

// One reading of one file, on one thread.
//
// Tables may share what they point to, so a small file can stand for an enormous tree. All that is visited
// or copied therefore counts against an allowance of a few times the file's size, and past that reading
// throws an Error of the kind Limit. Fetch a vector once, not in a loop.
class FlatBuffer {
 public:
  explicit FlatBuffer(FilePtr file);
  FlatBuffer(FilePtr file, Bytes part);  // For one that lies inside a container.
  // For a Format's `match`. Its tables have no file().
  explicit FlatBuffer(Bytes bytes);
  FlatBuffer(const FlatBuffer&) = delete;
  FlatBuffer& operator=(const FlatBuffer&) = delete;

  FlatTable root() const;

 private:
  friend class FlatTable;

  Bytes range(uint64_t position, uint64_t length) const;
  template <class T>
  T load(uint64_t position) const;
  uint64_t follow(uint64_t position) const;
  Bytes vectorAt(uint64_t position, size_t elementSize) const;
  std::string stringAt(uint64_t position) const;
  void spend(uint64_t cost) const;

  FilePtr file_;
  Bytes bytes_;
  mutable uint64_t allowance_;
};

}  // namespace opscope
