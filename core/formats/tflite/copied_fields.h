#pragma once

#include "formats/flatbuffer/flat_copy.h"
#include "formats/tflite/schema.h"

// What the fields of each table hold, for the writer to copy them.
namespace opscope::tflite {

inline const TableFields operatorCodeFields = {
    .numbers = {OperatorCodeField::OldCode, OperatorCodeField::Version, OperatorCodeField::Code},
    .strings = {OperatorCodeField::CustomName}};
inline const TableFields operatorFields = {
    .numbers = {OperatorField::OptionsType, OperatorField::CustomOptionsFormat, OperatorField::Options2Type},
    .vectors8 = {OperatorField::MutatedInputs},
    .leftOut = {OperatorField::CodeIndex, OperatorField::Inputs, OperatorField::Outputs,
                OperatorField::Options, OperatorField::CustomOptions, OperatorField::Intermediates,
                OperatorField::CustomOptionsOffset, OperatorField::CustomOptionsSize, OperatorField::Options2,
                OperatorField::DebugMetadata}};
inline const TableFields tensorFields = {
    .numbers = {TensorField::Type, TensorField::IsVariable, TensorField::HasRank},
    .vectors32 = {TensorField::Shape, TensorField::ShapeSignature},
    .leftOut = {TensorField::Buffer, TensorField::Name, TensorField::Quantization, TensorField::Sparsity,
                TensorField::Variants, TensorField::ExternalBuffer}};
inline const TableFields variantFields = {.numbers = {VariantField::Type, VariantField::HasRank},
                                          .vectors32 = {VariantField::Shape}};
inline const TableFields quantizationFields = {
    .numbers = {QuantizationField::DetailsType, QuantizationField::Axis},
    .vectors32 = {QuantizationField::Min, QuantizationField::Max, QuantizationField::Scales},
    .vectors64 = {QuantizationField::ZeroPoints},
    .leftOut = {QuantizationField::Details}};
inline const TableFields blockwiseFields = {.numbers = {BlockwiseField::BlockSize},
                                            .leftOut = {BlockwiseField::Scales, BlockwiseField::ZeroPoints}};
inline const TableFields sparsityFields = {
    .vectors32 = {SparsityField::TraversalOrder, SparsityField::BlockMap},
    .leftOut = {SparsityField::Levels}};
inline const TableFields sparseLevelFields = {
    .numbers = {SparseLevelField::Format, SparseLevelField::DenseSize, SparseLevelField::SegmentsType,
                SparseLevelField::IndicesType},
    .leftOut = {SparseLevelField::Segments, SparseLevelField::Indices}};

}  // namespace opscope::tflite
