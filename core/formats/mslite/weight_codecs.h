#pragma once

#include "tensor/tensor.h"

// The encodings of compressed weights. Each decoder fills a tensor that has the unpacked type and shape, and
// throws if the data is cut short or does not hold that many elements.
namespace opscope::mslite {

// These take Int8 and Int16 tensors. `bits` is the width of one value.
void decodeBitPacked(Bytes data, int bits, Tensor& result);
void decodeIndexed(Bytes data, int bits, Tensor& result);
// Gaps hold a zero point; the elements are dealt to `zeroPoints` in equal runs.
void decodeSparse(Bytes data, int bits, const Ints& zeroPoints, Tensor& result);
void decodeHuffman(Bytes data, Tensor& result);

// Finite state entropy. The symbols stand for floats in a Float32 tensor, else for integers.
void decodeFse(Bytes data, Tensor& result);

}  // namespace opscope::mslite
