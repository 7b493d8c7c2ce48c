find_package(GTest REQUIRED)

# Tests spend their time in the libraries, so optimising them only slows the build. Benchmarks say otherwise.
add_compile_options(-O0)

# What every test program parses, compiled once.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(opscope_test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(opscope_test_headers PRIVATE opscope_warnings fmt::fmt GTest::gmock nlohmann_json::nlohmann_json)
target_precompile_headers(opscope_test_headers PRIVATE <deque> <filesystem> <numeric> <span> <gmock/gmock.h>
  <nlohmann/json.hpp>)

add_subdirectory(support)
foreach(parent core core/formats app .)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  list(FILTER lists EXCLUDE REGEX "/support/CMakeLists.txt$")
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endforeach()
