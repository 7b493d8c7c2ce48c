opscope_library(inputs PUBLIC opscope_runner)
target_include_directories(opscope_inputs PUBLIC ${CMAKE_SOURCE_DIR}/app)
