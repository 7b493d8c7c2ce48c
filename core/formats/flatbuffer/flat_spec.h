#pragma once

#include <map>
#include <string>
#include <vector>

#include "tensor/tensor.h"

namespace opscope {

// A FlatBuffers table to be written, by field id:
//
//   FlatSpec().scalar<uint32_t>(0, 3).string(3, "test").tables(2, {subgraph}).finish("TFL3")
class FlatSpec {
 public:
  // Written even if it is 0.
  template <class T>
  FlatSpec& scalar(int slot, T value) {
    return set(slot, {.kind = Kind::Scalar,
                      .numbers = Tensor::fromBytes(dtypeOf<T>(), {}, std::as_bytes(std::span(&value, 1)))});
  }
  FlatSpec& number(int slot, const Tensor& one) { return set(slot, {.kind = Kind::Scalar, .numbers = one}); }
  FlatSpec& vector(int slot, const Tensor& elements);
  FlatSpec& ints(int slot, const Ints& values, DType stored = DType::Int32);
  FlatSpec& numbers(int slot, const std::vector<double>& values, DType stored = DType::Float32);
  FlatSpec& bytes(int slot, Bytes bytes);
  FlatSpec& string(int slot, const std::string& text);
  FlatSpec& strings(int slot, const std::vector<std::string>& texts);
  FlatSpec& table(int slot, const FlatSpec& table);
  FlatSpec& tables(int slot, const std::vector<FlatSpec>& tables);
  // A vector whose entries all point to one copy of the table.
  FlatSpec& sharedTables(int slot, const FlatSpec& table, size_t count);

  // A whole file with this table as its root. The identifier has four characters.
  std::string finish(const char* identifier = nullptr) const;

 private:
  friend class FlatWriter;
  enum class Kind : uint8_t { Scalar, Vector, String, Strings, Table, Tables };

  struct Field {
    Kind kind;
    Tensor numbers;
    std::vector<std::string> texts;
    std::vector<FlatSpec> tables;
    size_t repeats = 1;
  };

  FlatSpec& set(int slot, Field field);

  std::map<int, Field> fields_;
};

}  // namespace opscope
