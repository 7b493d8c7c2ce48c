#pragma once

#include "engine/cuda/check/workload.h"

// Whole networks with made-up weights, built without any model file. tests/bench/gpu/torch_peer.py has the
// same ones.
namespace opscope::test {

// The work of the corpus's lstm_seeded: cells with clipped state and padding, on the joined input and output.
void addLstm(cuda::Workload& work, int64_t batch, int64_t width, int steps);
// The work of the corpus's function_seeded: Inception's separable first layer, on random images.
void addSeparableConv(cuda::Workload& work, int64_t batch, int64_t side);
// BERT-base has 12 heads and 12 layers.
void addBertEncoder(cuda::Workload& work, int64_t tokens, int64_t heads, int layers);
// ResNet-50 has a width of 64.
void addResNet50(cuda::Workload& work, int64_t side, int64_t width);

// Its results are the last rows of tensors with more than 2^31 elements. It needs 4.3 GB.
void addHugeTensors(cuda::Workload& work);

}  // namespace opscope::test
