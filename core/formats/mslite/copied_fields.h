#pragma once

#include "formats/flatbuffer/flat_copy.h"
#include "formats/mslite/fields.h"

// What the fields of each table hold, for the writer to copy them.
namespace opscope::mslite {

inline const TableFields rootFields = {
    .numbers = {root_field::framework},
    .strings = {root_field::version},
    .leftOut = {root_field::name, root_field::inputs, root_field::outputs, root_field::poolSize,
                root_field::nodes, root_field::tensors, root_field::subgraphs, root_field::obfuscated,
                root_field::encrypted}};
inline const TableFields nodeFields = {
    .numbers = {node_field::kind, node_field::quantType, node_field::device},
    .leftOut = {node_field::name, node_field::primitive, node_field::inputs, node_field::outputs}};
inline const TableFields primitiveFields = {.numbers = {primitive_field::number},
                                            .leftOut = {primitive_field::options}};
inline const TableFields tensorFields = {
    .numbers = {tensor_field::kind, tensor_field::dataType, tensor_field::format, tensor_field::refCount,
                tensor_field::offset, tensor_field::huffman, tensor_field::compression},
    .vectors32 = {tensor_field::dims, tensor_field::clusters},
    .leftOut = {tensor_field::data, tensor_field::quantParams, tensor_field::name, tensor_field::external}};
inline const TableFields quantFields = {
    .numbers = {quant_field::scale, quant_field::zeroPoint, quant_field::min, quant_field::max,
                quant_field::narrowRange, quant_field::numBits, quant_field::inited, quant_field::varCorr,
                quant_field::meanCorr, quant_field::targetType, quant_field::rounding,
                quant_field::multiplier}};

}  // namespace opscope::mslite
