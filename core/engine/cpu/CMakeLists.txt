opscope_library(cpu HOT FOLDERS gemm PRIVATE opscope_engine)
target_compile_options(opscope_cpu PRIVATE ${opscope_kernel_options})
