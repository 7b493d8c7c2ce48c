#pragma once

#include <optional>
#include <variant>

#include "base/file_part.h"
#include "tensor/tensor_type.h"

// What one GGUF file says before its data.
namespace opscope::gguf {

struct Setting {
  // A list is only skimmed, since a vocabulary takes megabytes.
  struct List {
    Bytes bytes;  // As stored, with its type and count.
  };

  std::string key;
  std::variant<bool, int64_t, double, std::string, List> value;
  std::string text;  // The value, for display.
};

struct TensorEntry {
  std::string name;
  Ints shape;  // Outermost first.
  uint32_t type = 0;
  uint64_t offset = 0;  // From the start of the data.
};

struct Dialect {
  uint32_t version = 3;
  bool isBigEndian = false;
};

struct Header {
  Dialect dialect;
  std::vector<Setting> settings;
  std::vector<TensorEntry> tensors;
  uint64_t dataStart = 0;

  const Setting* find(std::string_view key) const;
  // Nothing if the key is absent. Throws if it is of another type.
  std::optional<int64_t> integer(std::string_view key) const;
  std::optional<double> number(std::string_view key) const;
  std::optional<std::string> text(std::string_view key) const;
};

Header readHeader(Bytes file);

// The items of a list of strings, from a copy of its bytes.
std::vector<std::string> readStrings(Bytes list, Dialect dialect);

}  // namespace opscope::gguf
