#include "tensor/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "base/text_table.h"
#include "tensor/byte_order.h"
#include "tensor/column_major.h"
#include "tensor/convert.h"

namespace opscope {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

constexpr auto codes = std::to_array<std::pair<std::string_view, DType>>({{"b1", DType::Bool},
                                                                          {"i1", DType::Int8},
                                                                          {"i2", DType::Int16},
                                                                          {"i4", DType::Int32},
                                                                          {"i8", DType::Int64},
                                                                          {"u1", DType::UInt8},
                                                                          {"u2", DType::UInt16},
                                                                          {"u4", DType::UInt32},
                                                                          {"u8", DType::UInt64},
                                                                          {"f2", DType::Float16},
                                                                          {"f4", DType::Float32},
                                                                          {"f8", DType::Float64},
                                                                          {"c8", DType::Complex64},
                                                                          {"c16", DType::Complex128}});

// The text after a key of the header, which is a Python dictionary.
std::string_view afterKey(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = colon == std::string_view::npos ? colon : header.find_first_not_of(' ', colon + 1);
  if (start == std::string_view::npos) malformed("its .npy header has no '{}'", key);
  return header.substr(start);
}

Ints parseShape(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos)
    malformed("its .npy header has no shape");
  text = text.substr(1, text.find(')') - 1);
  Ints shape;
  // Python 2 wrote long integers with an L.
  for (size_t at = 0; (at = text.find_first_not_of(", L", at)) != std::string_view::npos;) {
    const auto [end, error] =
        std::from_chars(text.data() + at, text.data() + text.size(), shape.emplace_back());
    if (error != std::errc()) malformed("its .npy header has the shape ({})", printable(text, 100));
    at = end - text.data();
  }
  return shape;
}

DType nearestNumpyType(DType type) {
  if (type == DType::Int2 || type == DType::Int4) return DType::Int8;
  if (type == DType::UInt2 || type == DType::UInt4) return DType::UInt8;
  if (type == DType::BFloat16 || type == DType::Float8E8M0) return DType::Float32;
  return isFloat(type) && elementSize(type) == 1 ? DType::Float16 : type;
}

std::string headerFor(const std::string& descriptor, const Ints& shape) {
  std::string sizes;
  for (const int64_t size : shape) sizes += std::to_string(size) + ",";
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", descriptor, sizes);
  constexpr size_t preamble = 10;
  header.append(63 - (preamble + header.size()) % 64, ' ').push_back('\n');
  std::string file(magic);
  file += {'\x01', '\x00', static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return file.append(header);
}

std::pair<std::string, Tensor> encodeStrings(const Tensor& tensor) {
  size_t width = 1;
  for (const std::string& text : tensor.strings()) width = std::max(width, text.size());
  std::string data;
  for (const std::string& text : tensor.strings()) data.append(text).append(width - text.size(), '\0');
  return {headerFor(fmt::format("|S{}", width), tensor.shape()),
          Tensor::fromBytes(DType::UInt8, {std::ssize(data)}, asBytes(data))};
}

struct Header {
  std::string_view descriptor;
  DType dtype;
  Ints shape;
  bool bigEndian;
  bool columnMajor;
  size_t dataStart;
};

DType dtypeOfDescriptor(std::string_view descriptor) {
  const std::string_view code = descriptor.substr(std::min<size_t>(descriptor.size(), 1));
  if (code.starts_with('S') || code.starts_with('U')) return DType::String;
  if (code == "V2") return DType::BFloat16;  // Two bytes of no type are how numpy saves that of ml_dtypes.
  const auto* found =
      std::find_if(codes.begin(), codes.end(), [&](const auto& entry) { return entry.first == code; });
  return found != codes.end() ? found->second : DType::Unknown;
}

Header parseHeader(Bytes bytes) {
  const std::string_view file = asText(bytes);
  if (!file.starts_with(magic) || file.size() < 12) malformed("it is not a .npy file");
  const size_t lengthBytes = file[6] == 1 ? 2 : 4;
  size_t length = 0;
  for (size_t i = 0; i < lengthBytes; ++i) length |= static_cast<size_t>(bytes[8 + i]) << (8 * i);
  const size_t dataStart = 8 + lengthBytes + length;
  if (dataStart > file.size()) malformed("its .npy header is cut short");
  const std::string_view header = file.substr(8 + lengthBytes, length);

  std::string_view descriptor = afterKey(header, "descr").substr(1);
  descriptor = descriptor.substr(0, descriptor.find_first_of("'\""));
  return {descriptor,
          dtypeOfDescriptor(descriptor),
          parseShape(afterKey(header, "shape")),
          descriptor.starts_with('>'),
          afterKey(header, "fortran_order").starts_with("True"),
          dataStart};
}

// Each is padded with zeros to one width, in bytes or in code points.
Tensor parseStrings(const Header& header, std::string_view data) {
  const size_t count = checkedByteSize(DType::UInt8, header.shape);
  size_t width = 0;
  std::from_chars(header.descriptor.data() + 2, header.descriptor.data() + header.descriptor.size(), width);
  const bool isUnicode = header.descriptor[1] == 'U';
  if (isUnicode) width *= 4;
  if (width == 0 || data.size() % width != 0 || data.size() / width != count)
    malformed("its {} bytes are not {} texts of the type {}", data.size(), count,
              inQuotes(header.descriptor));
  std::vector<std::string> texts(count);
  for (size_t i = 0; i < count; ++i) {
    texts[i] = data.substr(i * width, width);
    if (isUnicode) texts[i] = toUtf8(std::move(texts[i]), header.bigEndian ? "UTF-32BE" : "UTF-32LE");
    texts[i].resize(texts[i].find_last_not_of('\0') + 1);
  }
  if (!header.columnMajor || count == 0) return Tensor::fromStrings(header.shape, std::move(texts));
  Ints places(count);
  std::iota(places.begin(), places.end(), 0);
  std::vector<std::string> ordered;
  for (const int64_t place : fromColumnMajor(Tensor::of(header.shape, places)).toInts())
    ordered.push_back(std::move(texts[place]));
  return Tensor::fromStrings(header.shape, std::move(ordered));
}

}  // namespace

TensorType parseNpyType(Bytes bytes) {
  const Header header = parseHeader(bytes);
  checkedByteSize(header.dtype == DType::Unknown ? DType::UInt8 : header.dtype, header.shape);
  return {header.dtype, toDims(header.shape)};
}

Tensor parseNpy(Bytes bytes) {
  const Header header = parseHeader(bytes);
  if (header.dtype == DType::Unknown) {
    unsupported("it holds {}; save it as plain numbers or texts, with astype()",
                header.descriptor == "|O"            ? "pickled Python objects, which opscope does not load"
                : header.descriptor.ends_with('1')   ? "an 8-bit or 4-bit type that the file does not name"
                : header.descriptor.starts_with('(') ? "records"
                                                     : "the numpy type " + inQuotes(header.descriptor));
  }
  if (header.dtype == DType::String) return parseStrings(header, asText(bytes.subspan(header.dataStart)));
  Tensor tensor = Tensor::fromBytes(header.dtype, header.shape, bytes.subspan(header.dataStart));
  if (header.bigEndian) swapBytes(tensor);
  if (tensor.dtype() == DType::Bool) {
    for (uint8_t& value : tensor.mutableValues<uint8_t>()) value = value != 0 ? 1 : 0;
  }
  return header.columnMajor && tensor.size() > 0 ? fromColumnMajor(tensor) : tensor;
}

std::pair<std::string, Tensor> encodeNpyParts(const Tensor& tensor) {
  if (tensor.dtype() == DType::String) return encodeStrings(tensor);
  const Tensor stored = convert(tensor, nearestNumpyType(tensor.dtype()));
  const auto* code = std::find_if(codes.begin(), codes.end(),
                                  [&](const auto& entry) { return entry.second == stored.dtype(); });
  if (code == codes.end()) unsupported("a {} tensor cannot be saved", dtypeName(tensor.dtype()));
  const std::string order = elementSize(stored.dtype()) == 1 ? "|" : "<";
  return {headerFor(order + std::string(code->first), stored.shape()), stored};
}

std::string encodeNpy(const Tensor& tensor) {
  const auto [header, elements] = encodeNpyParts(tensor);
  return header + std::string(asText(elements.bytes()));
}

Tensor readNpy(const std::string& path) {
  return withContext(path, [&] { return parseNpy(MappedFile::open(path)->bytes()); });
}

Weight openNpy(const std::string& path) {
  const TensorType type = withContext(path, [&] { return parseNpyType(MappedFile::open(path)->bytes()); });
  return {type.dtype, toInts(*type.shape), [path] { return readNpy(path); }};
}

}  // namespace opscope
