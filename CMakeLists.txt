cmake_minimum_required(VERSION 3.25)
project(opscope VERSION 0.2.0 LANGUAGES C CXX
  DESCRIPTION "A desktop debugger for neural-network graphs")

option(OPSCOPE_WINDOW "Build the window and everything else that needs Qt" ON)
option(OPSCOPE_CUDA "Build the CUDA plugin, if the CUDA Toolkit is found" ON)
option(OPSCOPE_TESTS "Build the tests" ON)
option(OPSCOPE_WERROR "Treat compiler warnings as errors" OFF)
set(OPSCOPE_SANITIZE "" CACHE STRING "The sanitizers to build with, written as -fsanitize takes them")

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME opscope)
include(cmake/targets.cmake)
include(cmake/sanitizers.cmake)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(core)
add_subdirectory(app)
add_subdirectory(packaging)
if(OPSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# The build folder has the shape of an installation, so the program finds its data the same way in both.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/share/opscope)
foreach(folder metadata resources)
  file(CREATE_LINK ${CMAKE_SOURCE_DIR}/${folder} ${CMAKE_BINARY_DIR}/share/opscope/${folder} SYMBOLIC)
  install(DIRECTORY ${folder} DESTINATION share/opscope)
endforeach()
include(cmake/samples.cmake)
