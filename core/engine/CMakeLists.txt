# oneDNN's own CMake package asks for OpenCL's headers, which the CPU does not need.
find_library(ONEDNN dnnl REQUIRED)
opscope_library(engine FOLDERS builder cpu plan PUBLIC opscope_tensor PRIVATE ${ONEDNN})
opscope_kernels(cpu/chain_runner.cpp cpu/element_loops.cpp cpu/fourier.cpp cpu/indexing.cpp cpu/movement.cpp
  cpu/normalization.cpp cpu/pooling.cpp cpu/products.cpp cpu/reduction.cpp cpu/selection.cpp cpu/sources.cpp)
