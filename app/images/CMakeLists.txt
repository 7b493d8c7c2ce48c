if(NOT OPSCOPE_WINDOW)
  return()
endif()
# An object, so that it is linked whatever its place among the static libraries that call it.
add_library(opscope_images OBJECT image_input.cpp)
target_link_libraries(opscope_images PRIVATE opscope_warnings opscope_inputs Qt6::Gui)
