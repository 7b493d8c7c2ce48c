opscope_library(engine FOLDERS builder cpu PUBLIC opscope_tensor PRIVATE OpenMP::OpenMP_CXX)
