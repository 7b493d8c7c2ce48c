opscope_subfolders()

# Each format's folder defines opscope_format_ID; formats.cpp lists them.
get_directory_property(folders SUBDIRECTORIES)
list(TRANSFORM folders REPLACE ".*/" opscope_format_)
opscope_library(formats PUBLIC opscope_lowering opscope_revision)
foreach(format ${folders})
  if(TARGET ${format})
    target_link_libraries(opscope_formats PRIVATE ${format})
  endif()
endforeach()
