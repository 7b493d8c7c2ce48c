opscope_library(base PUBLIC fmt::fmt Threads::Threads PRIVATE OpenMP::OpenMP_CXX)
target_include_directories(opscope_base PUBLIC ${CMAKE_SOURCE_DIR}/core)
