opscope_library(tensor PUBLIC opscope_base)
opscope_kernels(convert.cpp quantization.cpp statistics.cpp)
