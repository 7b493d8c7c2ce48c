#include "formats/tflite/copied_tables.h"

#include "base/error.h"
#include "formats/tflite/copied_fields.h"

namespace opscope::tflite {
namespace {

FlatSpec copyQuantization(const FlatTable& table, const std::function<int32_t(int32_t)>& newIndexOf) {
  constexpr uint8_t custom = 1;
  constexpr uint8_t blockwise = 2;
  FlatSpec copy = copyTable(table, quantizationFields);
  const FlatTable details = table.table(QuantizationField::Details);
  if (!details) return copy;
  const auto type = table.scalar<uint8_t>(QuantizationField::DetailsType);
  if (type == custom)
    return copy.table(QuantizationField::Details, copyTable(details, {.vectors8 = {WrapperField::Values}}));
  if (type != blockwise) unsupported("its quantization is of the unknown kind {}", type);
  FlatSpec blocks = copyTable(details, blockwiseFields);
  for (const int slot : {BlockwiseField::Scales, BlockwiseField::ZeroPoints})
    blocks.scalar(slot, newIndexOf(details.scalar<int32_t>(slot)));
  return copy.table(QuantizationField::Details, blocks);
}

}  // namespace

FlatSpec copyTensorType(const FlatTable& table, const std::function<int32_t(int32_t)>& newIndexOf) {
  FlatSpec copy = copyTable(table, tensorFields);
  if (const FlatTable quantization = table.table(TensorField::Quantization)) {
    copy.table(TensorField::Quantization, copyQuantization(quantization, newIndexOf));
  }
  if (table.has(TensorField::Variants)) {
    copy.tables(TensorField::Variants,
                copyEach(table.tables(TensorField::Variants),
                         [](const FlatTable& type) { return copyTable(type, variantFields); }));
  }
  return copy;
}

FlatSpec copySparsity(const FlatTable& sparsity) {
  const auto copyLevel = [](const FlatTable& level) {
    FlatSpec copy = copyTable(level, sparseLevelFields);
    for (const int slot : {SparseLevelField::Segments, SparseLevelField::Indices}) {
      const auto type = level.scalar<uint8_t>(slot - 1);  // A vector of int32, uint16 or uint8.
      TableFields wrapper;
      (type == 1   ? wrapper.vectors32
       : type == 2 ? wrapper.vectors16
                   : wrapper.vectors8) = {WrapperField::Values};
      if (level.has(slot)) copy.table(slot, copyTable(level.table(slot), wrapper));
    }
    return copy;
  };
  return copyTable(sparsity, sparsityFields)
      .tables(SparsityField::Levels, copyEach(sparsity.tables(SparsityField::Levels), copyLevel));
}

void declareShape(FlatSpec& copy, const FlatTable& tensor, const Dims& dims) {
  Ints shape = tensor.ints(TensorField::Shape);
  if (shape.size() != dims.size()) shape.assign(dims.size(), 1);
  Ints signature(dims.size(), -1);
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i].isInteger()) shape[i] = signature[i] = dims[i].value();
  }
  copy.ints(TensorField::Shape, shape).ints(TensorField::ShapeSignature, signature);
}

}  // namespace opscope::tflite
