opscope_library(inputs PUBLIC opscope_runner PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(opscope_inputs PUBLIC ${CMAKE_SOURCE_DIR}/app)
