# oneDNN's own CMake package asks for OpenCL's headers, which the CPU does not need.
find_library(ONEDNN dnnl REQUIRED)
opscope_library(engine FOLDERS builder cpu cuda cuda/dispatch plan PUBLIC opscope_tensor
  PRIVATE ${ONEDNN} ${CMAKE_DL_LIBS})
opscope_kernels(cpu/*.cpp)
add_subdirectory(cuda)
