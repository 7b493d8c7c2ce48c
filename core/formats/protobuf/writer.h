#pragma once

#include <vector>

#include "formats/protobuf/wire.h"

namespace opscope::wire {

// Builds one message: Writer().text(1, "x").message(5, Writer().integer(3, 7)).data()
class Writer {
 public:
  Writer& integer(uint32_t number, int64_t value);
  Writer& float32(uint32_t number, float value);
  Writer& float64(uint32_t number, double value);
  Writer& bytes(uint32_t number, Bytes value);
  Writer& text(uint32_t number, std::string_view value) { return bytes(number, asBytes(value)); }
  Writer& message(uint32_t number, const Writer& value) { return text(number, value.data_); }
  Writer& packed(uint32_t number, const std::vector<int64_t>& values);
  Writer& copy(const Field& field);

  const std::string& data() const { return data_; }

 private:
  void addVarint(uint64_t value);
  void addTag(uint32_t number, Type type) { addVarint(uint64_t{number} << 3 | static_cast<uint64_t>(type)); }
  Writer& addRaw(Bytes bytes);

  std::string data_;
};

}  // namespace opscope::wire
