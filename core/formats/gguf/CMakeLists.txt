opscope_library(format_gguf PUBLIC opscope_weight_files)
# Products decode their blocks on every run.
opscope_kernels(block_types.cpp)
