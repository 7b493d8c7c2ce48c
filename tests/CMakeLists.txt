find_package(GTest REQUIRED)
opscope_headers(test HEADERS <gmock/gmock.h> <nlohmann/json.hpp>
  LIBRARIES GTest::gmock nlohmann_json::nlohmann_json OPTIONS -O0)

add_subdirectory(support)
foreach(parent core core/formats app .)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  list(FILTER lists EXCLUDE REGEX "/support/CMakeLists.txt$")
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endforeach()
