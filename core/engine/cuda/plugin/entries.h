#pragma once

#include <cstddef>

namespace opscope::cuda {

// What cudaLaunchKernel takes for a position in Kernels.
const void* kernelEntry(size_t kernel);

}  // namespace opscope::cuda
