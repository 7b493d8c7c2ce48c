#pragma once

#include <functional>

#include "formats/flatbuffer/flat_copy.h"

namespace opscope::tflite {

// A tensor without its name and its data. Its quantization may name other tensors.
FlatSpec copyTensorType(const FlatTable& table, const std::function<int32_t(int32_t)>& newIndexOf);
FlatSpec copySparsity(const FlatTable& sparsity);
// A size that is not fixed keeps the file's example value.
void declareShape(FlatSpec& copy, const FlatTable& tensor, const Dims& dims);

}  // namespace opscope::tflite
