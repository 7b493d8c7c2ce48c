#include "engine/cuda/kernels/kernel_list.h"
#include "engine/cuda/plugin/entries.h"

namespace opscope::cuda {

template <class Kernel>
__global__ void __launch_bounds__(threadsPerBlock) enter(const __grid_constant__ Kernel kernel) {
  extern __shared__ uint4 sharedMemory[];
  kernel.run(Block{blockIdx.x, sharedMemory});
}

template <class... Members>
const void* entryAmong(KernelList<Members...>, size_t kernel) {
  static const void* const entries[] = {reinterpret_cast<const void*>(&enter<Members>)...};
  return entries[kernel];
}

const void* kernelEntry(size_t kernel) { return entryAmong(Kernels{}, kernel); }

}  // namespace opscope::cuda
