opscope_library(analysis FOLDERS diff extract nan PUBLIC opscope_diagram opscope_runner)
opscope_kernels(diff/metrics.cpp diff/pairing.cpp)
