pkg_check_modules(Graphviz REQUIRED IMPORTED_TARGET libgvc libcgraph)

add_executable(opscope-layout main.cpp pinning.cpp)
target_link_libraries(opscope-layout PRIVATE opscope_warnings PkgConfig::Graphviz ${CMAKE_DL_LIBS})
install(TARGETS opscope-layout DESTINATION bin)
add_dependencies(opscope_diagram opscope-layout)
