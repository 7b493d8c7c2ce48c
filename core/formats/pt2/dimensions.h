#pragma once

#include "formats/pt2/tensor_meta.h"
#include "model/model.h"

// What a program says of its dynamic sizes.
namespace opscope::pt2 {

// Gives symbols one name where the program's guards make them equal, as for the layers of a cache.
SymbolSizes unifiedSymbols(const Json& program);

// Gives the model the dimensions' ranges, and the graph its conditions.
void readDimensions(const Json& program, const SymbolSizes& symbols, Model& model, Graph& graph);

}  // namespace opscope::pt2
