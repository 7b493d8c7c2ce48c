if(OPSCOPE_WINDOW)
  find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)
endif()
opscope_subfolders()

add_executable(opscope main.cpp)
target_link_libraries(opscope PRIVATE opscope_warnings opscope_cli)
install(TARGETS opscope DESTINATION bin)
