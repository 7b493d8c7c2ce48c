if(NOT OPSCOPE_WINDOW)
  return()
endif()
opscope_library(gui FOLDERS models widgets
  PUBLIC opscope_diagram opscope_inspector opscope_jobs opscope_paint opscope_runner Qt6::Widgets)
set_target_properties(opscope_gui PROPERTIES AUTOMOC ON)
set_source_files_properties(application.cpp PROPERTIES COMPILE_DEFINITIONS OPSCOPE_VERSION="${PROJECT_VERSION}")
