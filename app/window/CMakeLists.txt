if(NOT OPSCOPE_WINDOW)
  return()
endif()
opscope_library(window FOLDERS controls graph inspector models panels weights
  PUBLIC opscope_analysis opscope_inputs opscope_paint Qt6::Widgets)
set_target_properties(opscope_window PROPERTIES AUTOMOC ON)
# Qt's keyword `slots` would swallow the engine's variables of that name.
target_compile_definitions(opscope_window PUBLIC QT_NO_KEYWORDS PRIVATE OPSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(opscope_window INTERFACE $<TARGET_OBJECTS:opscope_images>)
