#include "formats/onnx/types.h"

#include <array>

#include "formats/onnx/fields.h"

namespace opscope::onnx {
namespace {

Dim readDimension(const wire::Message& dimension) {
  if (const auto size = dimension.find(DimensionField::Size)) {
    return size->integer() < 0 ? Dim::unknown() : Dim(size->integer());
  }
  // Exporters write "?", "-1" or "None" for every free axis. As names these would claim that all are equal.
  const std::string_view name = dimension.text(DimensionField::Name);
  const bool isName = name != "None" && name.find_first_not_of("?*- 0123456789") != std::string_view::npos;
  return isName ? Dim::named(name) : Dim::unknown();
}

TensorType readTensorType(const wire::Message& type) {
  TensorType result{dtypeOfCode(type.integer(TensorTypeField::ElementType))};
  if (const auto shape = type.find(TensorTypeField::Shape)) {
    result.shape.emplace();
    for (const wire::Field& field : shape->message()) {
      if (field.number == 1) result.shape->push_back(readDimension(field.message()));
    }
  }
  return result;
}

}  // namespace

DType dtypeOfCode(int64_t code) {
  using enum DType;
  static constexpr std::array types = {
      Unknown,   Float32,    UInt8,      Int8,         UInt16,         Int16,      Int32,
      Int64,     String,     Bool,       Float16,      Float64,        UInt32,     UInt64,
      Complex64, Complex128, BFloat16,   Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ,
      UInt4,     Int4,       Float4E2M1, Float8E8M0,   UInt2,          Int2};
  return code >= 0 && code < std::ssize(types) ? types[code] : Unknown;
}

TensorType readType(const wire::Message& type) {
  for (const wire::Field& field : type) {
    switch (field.number) {
      case TypeField::Tensor:
      case TypeField::SparseTensor: return readTensorType(field.message());
      case TypeField::Sequence:
      case TypeField::Map:
      case TypeField::Optional: return {DType::Variant};
      default: break;
    }
  }
  return {};
}

int64_t codeOf(DType dtype) {
  int64_t code = 1;
  while (dtypeOfCode(code) != dtype && dtypeOfCode(code) != DType::Unknown) ++code;
  return dtypeOfCode(code) == DType::Unknown ? 0 : code;
}

wire::Writer encodeType(const TensorType& type) {
  wire::Writer shape;
  for (const Dim dim : type.shape.value_or(Dims())) {
    wire::Writer dimension;
    if (dim.isInteger()) dimension.integer(DimensionField::Size, dim.value());
    if (!dim.isInteger() && !dim.isUnknown()) dimension.text(DimensionField::Name, dim.toString());
    shape.message(1, dimension);
  }
  wire::Writer tensor;
  tensor.integer(TensorTypeField::ElementType, codeOf(type.dtype));
  if (type.shape) tensor.message(TensorTypeField::Shape, shape);
  return wire::Writer().message(TypeField::Tensor, tensor);
}

}  // namespace opscope::onnx
