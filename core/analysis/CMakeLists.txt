opscope_library(analysis FOLDERS diff extract nan overlays repair report runtimes sources structure weights PUBLIC opscope_diagram opscope_runner)
opscope_kernels(diff/metrics.cpp diff/output_error.cpp diff/sketch.cpp nan/influence.cpp
  weights/rounding.cpp)
