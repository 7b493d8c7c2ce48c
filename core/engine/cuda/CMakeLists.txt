# The program and the plugin must agree on every kernel's arguments, so their version holds a digest of those.
file(GLOB interface CONFIGURE_DEPENDS gpu.h kernels/*.h ../math/*.h ../modes.h ../../tensor/dtype.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${interface})
set(digest "")
foreach(header ${interface})
  file(READ ${header} text)
  string(SHA256 digest "${digest}${text}")
endforeach()
string(SUBSTRING ${digest} 0 12 digest)
set(version_definition "OPSCOPE_CUDA_VERSION=\"${PROJECT_VERSION}+${digest}\"")
set_source_files_properties(plugin_loader.cpp TARGET_DIRECTORY opscope_engine
  PROPERTIES COMPILE_DEFINITIONS ${version_definition})

add_subdirectory(check)
if(OPSCOPE_CUDA)
  add_subdirectory(plugin)
endif()
