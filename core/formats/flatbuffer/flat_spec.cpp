#include "formats/flatbuffer/flat_spec.h"

#include <flatbuffers/flatbuffers.h>

#include <cstring>

namespace opscope {

class FlatWriter {
 public:
  std::string finish(const FlatSpec& root, const char* identifier) {
    builder_.ForceDefaults(true);
    builder_.Finish(writeTable(root), identifier);
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  using Offset = flatbuffers::Offset<void>;
  using Kind = FlatSpec::Kind;

  static constexpr size_t weightAlignment = 16;  // Runtimes compute on a vector of bytes where it lies.

  Offset writeTable(const FlatSpec& table) {
    // What a table points to must be written before it is begun.
    std::map<int, Offset> children;
    for (const bool strings : {false, true}) {  // Those of the root thus stand at the file's start.
      for (const auto& [slot, field] : table.fields_) {
        if (field.kind != Kind::Scalar && (field.kind == Kind::String) == strings)
          children[slot] = writeChild(field);
      }
    }
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const auto& [slot, field] : table.fields_) {
      const flatbuffers::voffset_t entry = flatbuffers::FieldIndexToOffset(slot);
      if (field.kind == Kind::Scalar) {
        addScalar(entry, field.numbers);
      } else {
        builder_.AddOffset(entry, children[slot]);
      }
    }
    return builder_.EndTable(start);
  }

  void addScalar(flatbuffers::voffset_t entry, const Tensor& number) {
    uint64_t bits = 0;
    std::memcpy(&bits, number.data(), number.byteSize());
    switch (number.byteSize()) {
      case 1: return builder_.AddElement<uint8_t>(entry, bits, 0);
      case 2: return builder_.AddElement<uint16_t>(entry, bits, 0);
      case 4: return builder_.AddElement<uint32_t>(entry, bits, 0);
      default: return builder_.AddElement<uint64_t>(entry, bits, 0);
    }
  }

  template <class T>
  Offset writeVector(const Tensor& elements) {
    builder_.ForceVectorAlignment(elements.size(), sizeof(T), sizeof(T) == 1 ? weightAlignment : sizeof(T));
    return builder_.CreateVector(elements.values<T>().data(), elements.size()).Union();
  }

  Offset writeChild(const FlatSpec::Field& field) {
    if (field.kind == Kind::String) return builder_.CreateString(field.texts[0]).Union();
    if (field.kind == Kind::Strings) return builder_.CreateVectorOfStrings(field.texts).Union();
    if (field.kind == Kind::Table) return writeTable(field.tables[0]);
    if (field.kind == Kind::Tables) {
      std::vector<Offset> offsets;
      for (const FlatSpec& table : field.tables)
        offsets.insert(offsets.end(), field.repeats, writeTable(table));
      return builder_.CreateVector(offsets).Union();
    }
    switch (elementSize(field.numbers.dtype())) {
      case 1: return writeVector<uint8_t>(field.numbers);
      case 2: return writeVector<uint16_t>(field.numbers);
      case 4: return writeVector<uint32_t>(field.numbers);
      default: return writeVector<uint64_t>(field.numbers);
    }
  }

  flatbuffers::FlatBufferBuilder builder_;
};

FlatSpec& FlatSpec::set(int slot, Field field) {
  fields_.insert_or_assign(slot, std::move(field));
  return *this;
}

FlatSpec& FlatSpec::vector(int slot, const Tensor& elements) {
  return set(slot, {.kind = Kind::Vector, .numbers = elements});
}

FlatSpec& FlatSpec::ints(int slot, const Ints& values, DType stored) {
  return vector(slot, Tensor::fromInts(stored, {std::ssize(values)}, values));
}

FlatSpec& FlatSpec::numbers(int slot, const std::vector<double>& values, DType stored) {
  return vector(slot, Tensor::fromDoubles(stored, {std::ssize(values)}, values));
}

FlatSpec& FlatSpec::bytes(int slot, Bytes bytes) {
  return vector(slot, Tensor::fromBytes(DType::UInt8, {std::ssize(bytes)}, bytes));
}

FlatSpec& FlatSpec::string(int slot, const std::string& text) {
  return set(slot, {.kind = Kind::String, .texts = {text}});
}

FlatSpec& FlatSpec::strings(int slot, const std::vector<std::string>& texts) {
  return set(slot, {.kind = Kind::Strings, .texts = texts});
}

FlatSpec& FlatSpec::table(int slot, const FlatSpec& table) {
  return set(slot, {.kind = Kind::Table, .tables = {table}});
}

FlatSpec& FlatSpec::tables(int slot, const std::vector<FlatSpec>& tables) {
  return set(slot, {.kind = Kind::Tables, .tables = tables});
}

FlatSpec& FlatSpec::sharedTables(int slot, const FlatSpec& table, size_t count) {
  return set(slot, {.kind = Kind::Tables, .tables = {table}, .repeats = count});
}

std::string FlatSpec::finish(const char* identifier) const { return FlatWriter().finish(*this, identifier); }

}  // namespace opscope
