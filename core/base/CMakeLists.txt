opscope_library(base PUBLIC fmt::fmt Threads::Threads)
target_include_directories(opscope_base PUBLIC ${CMAKE_SOURCE_DIR}/core)
