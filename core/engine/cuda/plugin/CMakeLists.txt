find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND)
  message(STATUS "No CUDA Toolkit 12 or later: building without the CUDA plugin")
  return()
endif()

set(OPSCOPE_CUDA_ARCHITECTURES native CACHE STRING
  "The GPUs to compile for: 'native', 'current', or a list written as CMAKE_CUDA_ARCHITECTURES is")
# Machine code runs on every later GPU of its major version, and the last entry's PTX on any that is newer.
if(OPSCOPE_CUDA_ARCHITECTURES STREQUAL native)
  # CMake's own 'native' fails on a machine without a GPU.
  execute_process(COMMAND ${CUDAToolkit_BIN_DIR}/__nvcc_device_query RESULT_VARIABLE failed OUTPUT_VARIABLE found
    ERROR_QUIET OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(failed OR NOT found MATCHES "^[0-9,]+$")
    set(found 75)
  endif()
  string(REPLACE "," ";" CMAKE_CUDA_ARCHITECTURES ${found})
elseif(NOT OPSCOPE_CUDA_ARCHITECTURES STREQUAL current)
  set(CMAKE_CUDA_ARCHITECTURES ${OPSCOPE_CUDA_ARCHITECTURES})
elseif(CUDAToolkit_VERSION VERSION_LESS 12.8)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
else()
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120)
endif()
set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "The CUDA compiler")
enable_language(CUDA)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20) # CMake knows this only from 3.25.2.

add_library(opscope_cuda_plugin MODULE entries.cu runtime.cpp)
set_target_properties(opscope_cuda_plugin PROPERTIES
  OUTPUT_NAME cuda PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/opscope
  CUDA_STANDARD 20 CUDA_EXTENSIONS OFF CUDA_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
# Kernels call the constexpr parts of the standard library. Without fused multiply-adds they round as the twin does.
target_compile_options(opscope_cuda_plugin PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--fmad=false>")
list(JOIN CMAKE_CUDA_ARCHITECTURES "," architectures)
set_source_files_properties(runtime.cpp PROPERTIES COMPILE_DEFINITIONS
  "${version_definition};OPSCOPE_CUDA_ARCHITECTURES=\"${architectures}\"")
target_include_directories(opscope_cuda_plugin PRIVATE ${CMAKE_SOURCE_DIR}/core)
target_link_libraries(opscope_cuda_plugin PRIVATE opscope_warnings fmt::fmt CUDA::cudart_static CUDA::cublas)
install(TARGETS opscope_cuda_plugin DESTINATION lib/opscope COMPONENT opscope-cuda)
