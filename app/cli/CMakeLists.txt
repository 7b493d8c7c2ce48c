find_package(CLI11 REQUIRED)
opscope_library(cli PUBLIC opscope_runner PRIVATE CLI11::CLI11)
target_include_directories(opscope_cli PUBLIC ${CMAKE_SOURCE_DIR}/app)
target_compile_definitions(opscope_cli PRIVATE OPSCOPE_VERSION="${PROJECT_VERSION}")
