opscope_library(engine HOT FOLDERS builder cuda cuda/dispatch plan PUBLIC opscope_tensor
  PRIVATE opscope_cpu ${CMAKE_DL_LIBS})
add_subdirectory(cpu)
add_subdirectory(cuda)
