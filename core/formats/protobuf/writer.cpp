#include "formats/protobuf/writer.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>

namespace opscope::wire {

void Writer::addVarint(uint64_t value) {
  std::array<uint8_t, 10> buffer{};
  data_.append(buffer.data(),
               google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(value, buffer.data()));
}

Writer& Writer::addRaw(Bytes bytes) {
  data_ += asText(bytes);
  return *this;
}

Writer& Writer::integer(uint32_t number, int64_t value) {
  addTag(number, Type::Varint);
  addVarint(static_cast<uint64_t>(value));
  return *this;
}

Writer& Writer::float32(uint32_t number, float value) {
  addTag(number, Type::Fixed32);
  return addRaw(std::as_bytes(std::span(&value, 1)));
}

Writer& Writer::float64(uint32_t number, double value) {
  addTag(number, Type::Fixed64);
  return addRaw(std::as_bytes(std::span(&value, 1)));
}

Writer& Writer::bytes(uint32_t number, Bytes value) {
  addTag(number, Type::Length);
  addVarint(value.size());
  return addRaw(value);
}

Writer& Writer::packed(uint32_t number, const std::vector<int64_t>& values) {
  Writer elements;
  for (const int64_t value : values) elements.addVarint(static_cast<uint64_t>(value));
  return message(number, elements);
}

Writer& Writer::copy(const Field& field) { return addRaw(field.whole); }

}  // namespace opscope::wire
