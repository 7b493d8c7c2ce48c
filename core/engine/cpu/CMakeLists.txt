# oneDNN's own CMake package asks for OpenCL's headers, which the CPU does not need.
find_library(ONEDNN dnnl REQUIRED)
opscope_library(cpu HOT FOLDERS gemm PRIVATE opscope_engine ${ONEDNN})
target_compile_options(opscope_cpu PRIVATE ${opscope_kernel_options})
