#include "formats/tensorflow/tensor_proto.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"

namespace opscope::tensorflow {
namespace {

enum TensorField : uint32_t {
  ElementType = 1,
  TensorShape = 2,
  Content = 4,
  Floats = 5,
  Doubles = 6,
  SmallInts = 7,
  Strings = 8,
  ComplexFloats = 9,
  LongInts = 10,
  Bools = 11,
  ComplexDoubles = 12,
  HalfBits = 13,
  UnsignedInts = 16,
  UnsignedLongInts = 17,
  Float8Bits = 18,
};

// One value of any numeric type takes no more bytes than this.
constexpr size_t largestElement = 16;

TensorField listFieldOf(DType dtype) {
  switch (dtype) {
    case DType::Float32: return Floats;
    case DType::Float64: return Doubles;
    case DType::Complex64: return ComplexFloats;
    case DType::Complex128: return ComplexDoubles;
    case DType::Float16:
    case DType::BFloat16: return HalfBits;
    case DType::String: return Strings;
    case DType::Bool: return Bools;
    case DType::Int64: return LongInts;
    case DType::UInt32: return UnsignedInts;
    case DType::UInt64: return UnsignedLongInts;
    default: return isFloat(dtype) ? Float8Bits : SmallInts;
  }
}

template <class T>
std::vector<T> listed(wire::Message tensor, TensorField number) {
  std::vector<T> values;
  for (const wire::Field& field : tensor) {
    if (field.number == number) field.appendTo(values);
  }
  return values;
}

Tensor vectorOfBytes(DType dtype, Bytes bytes) {
  return Tensor::fromBytes(dtype, {static_cast<int64_t>(bytes.size() / elementSize(dtype))}, bytes);
}

// The values that the tensor lists one by one, as a vector.
Tensor listedValues(wire::Message tensor, DType dtype) {
  const TensorField number = listFieldOf(dtype);
  if (number == Strings) {
    std::vector<std::string> strings;
    for (const wire::Field& field : tensor) {
      if (field.number == Strings) strings.push_back(field.string());
    }
    const int64_t count = std::ssize(strings);
    return Tensor::fromStrings({count}, std::move(strings));
  }
  if (number == Float8Bits) return vectorOfBytes(dtype, asBytes(tensor.text(number)));
  if (number == Floats || number == ComplexFloats) {
    const auto values = listed<float>(tensor, number);
    return vectorOfBytes(dtype, std::as_bytes(std::span(values)));
  }
  if (number == Doubles || number == ComplexDoubles) {
    const auto values = listed<double>(tensor, number);
    return vectorOfBytes(dtype, std::as_bytes(std::span(values)));
  }
  const Ints values = listed<int64_t>(tensor, number);
  if (number != HalfBits) return Tensor::fromInts(dtype, {std::ssize(values)}, values);
  return vectorOfBytes(dtype, Tensor::fromInts(DType::UInt16, {std::ssize(values)}, values).bytes());
}

// The last listed value fills the rest of the shape. With none, the tensor is zeros or empty strings.
Tensor fitted(const Tensor& values, const Ints& shape) {
  const int64_t count = product(shape);
  if (values.size() == count) return values.reshaped(shape);
  const int64_t given = std::min(values.size(), count);
  if (values.dtype() == DType::String) {
    const Tensor last = Tensor::fromStrings({}, {values.size() == 0 ? "" : values.strings().back()});
    const Tensor filled = Weight::repeated(last, shape).load();
    std::vector<std::string> strings(filled.strings().begin(), filled.strings().end());
    std::copy_n(values.strings().begin(), given, strings.begin());
    return Tensor::fromStrings(shape, std::move(strings));
  }
  if (given == 0) return Tensor::zeros(values.dtype(), shape);
  const size_t width = elementSize(values.dtype());
  Tensor result =
      Weight::repeated(Tensor::fromBytes(values.dtype(), {}, values.bytes().last(width)), shape).load();
  std::memcpy(result.mutableData(), values.data(), given * width);
  return result;
}

bool listsFewValues(wire::Message tensor, DType dtype) {
  const TensorField number = listFieldOf(dtype);
  size_t bytes = 0;
  for (const wire::Field& field : tensor) {
    if (field.number == number) bytes += number == Strings ? largestElement : field.payload.size();
    if (bytes > largestElement) return false;
  }
  return true;
}

Weight packedWeight(const FilePtr& file, DType dtype, const Ints& shape, Bytes content) {
  if (isFloat(dtype) && elementSize(dtype) > 1) return Weight::inFile(dtype, shape, file, content);
  return {dtype, shape, [=] {
            if (dtype == DType::String) return unpackStrings(shape, asBytes(file->read(content)), 0);
            requirePlainElements(dtype);
            return Weight::inFile(dtype, shape, file, content).load();
          }};
}

}  // namespace

DType dtypeOfCode(int64_t code) {
  using enum DType;
  static constexpr std::array types = {
      Unknown,        Float32,   Float64, Int32,      UInt8,        Int16,          Int8,
      String,         Complex64, Int64,   Bool,       Int8,         UInt8,          Int32,
      BFloat16,       Int16,     UInt16,  UInt16,     Complex128,   Float16,        Resource,
      Variant,        UInt32,    UInt64,  Float8E5M2, Float8E4M3FN, Float8E4M3FNUZ, Unknown,
      Float8E5M2FNUZ, Int4,      UInt4,   Int2,       UInt2,        Float4E2M1};
  constexpr int64_t referenceOffset = 100;
  if (code > referenceOffset) code -= referenceOffset;
  return code >= 0 && code < std::ssize(types) ? types[code] : Unknown;
}

Shape readShape(wire::Message shape) {
  enum : uint32_t { Axis = 2, UnknownRank = 3 };
  Dims dims;
  for (const wire::Field& field : shape) {
    if (field.number == UnknownRank && field.flag()) return std::nullopt;
    if (field.number != Axis) continue;
    if (dims.size() == limits::tensorRank) overLimit("a shape has more than {} axes", limits::tensorRank);
    const int64_t size = field.message().integer(1);
    dims.push_back(size < 0 ? Dim::unknown() : Dim(size));
  }
  return dims;
}

Ints readFixedShape(wire::Message shape) {
  const Shape dims = readShape(shape);
  if (!TensorType{DType::Bool, dims}.isConcrete()) malformed("a stored tensor has an unknown size");
  return toInts(*dims);
}

Weight readTensor(const FilePtr& file, wire::Message tensor) {
  DType dtype = DType::Unknown;
  Ints shape;
  Bytes content;
  for (const wire::Field& field : tensor) {
    if (field.number == ElementType) dtype = dtypeOfCode(field.integer());
    if (field.number == TensorShape) shape = readFixedShape(field.message());
    if (field.number == Content) content = field.bytes();
  }
  const bool readable = dtype == DType::String || elementSize(dtype) != 0;
  if (!content.empty() || !readable) return packedWeight(file, dtype, shape, content);
  if (product(shape) > 1 && listsFewValues(tensor, dtype)) {
    const Tensor values = listedValues(tensor, dtype);
    if (values.size() <= 1) return Weight::repeated(fitted(values, {}), shape);
  }
  return {dtype, shape, [file, dtype, shape, bytes = tensor.bytes()] {
            const std::string copy = file->read(bytes);
            return fitted(listedValues(wire::Message(asBytes(copy)), dtype), shape);
          }};
}

Tensor unpackStrings(const Ints& shape, Bytes bytes, size_t gap) {
  std::vector<uint64_t> lengths;
  for (int64_t left = product(shape); left > 0; --left) lengths.push_back(wire::takeVarint(bytes));
  const auto take = [&](uint64_t length) {
    if (length > bytes.size()) malformed("a stored string runs past the end of its tensor");
    const std::string_view text = asText(bytes.first(length));
    bytes = bytes.subspan(length);
    return text;
  };
  take(gap);
  std::vector<std::string> strings;
  strings.reserve(lengths.size());
  for (const uint64_t length : lengths) strings.emplace_back(take(length));
  return Tensor::fromStrings(shape, std::move(strings));
}

void requirePlainElements(DType dtype) {
  const bool narrow = isInteger(dtype) && highestValue(dtype) < highestValue(DType::Int8);
  if (narrow || elementSize(dtype) == 0)
    unsupported("a stored tensor of type {} cannot be read", dtypeName(dtype));
}

int64_t codeOf(DType dtype) {
  constexpr int64_t firstReferenceCode = 100;
  for (int64_t code = 1; code < firstReferenceCode && dtype != DType::Unknown; ++code) {
    const bool isQuantized = code >= 11 && code <= 16 && isInteger(dtype);
    if (dtypeOfCode(code) == dtype && !isQuantized) return code;
  }
  unsupported("TensorFlow has no type {}", dtypeName(dtype));
}

wire::Writer encodeShape(const Shape& shape) {
  enum ShapeField : uint32_t { Dimension = 2, UnknownRank = 3 };
  wire::Writer message;
  if (!shape) return message.integer(UnknownRank, 1);
  for (const Dim dim : *shape)
    message.message(Dimension, wire::Writer().integer(1, dim.isInteger() ? dim.value() : -1));
  return message;
}

wire::Writer encodeTensor(const Tensor& tensor, int64_t typeCode) {
  wire::Writer message;
  message.integer(ElementType, typeCode).message(TensorShape, encodeShape(toDims(tensor.shape())));
  if (tensor.dtype() == DType::String) {
    for (const std::string& text : tensor.strings()) message.text(Strings, text);
  } else {
    requirePlainElements(tensor.dtype());
    message.bytes(Content, tensor.bytes());
  }
  return message;
}

}  // namespace opscope::tensorflow
