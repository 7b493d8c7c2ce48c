pkg_check_modules(Hdf5 REQUIRED IMPORTED_TARGET hdf5)

add_executable(opscope-hdf5 main.cpp)
target_link_libraries(opscope-hdf5 PRIVATE opscope_warnings PkgConfig::Hdf5 nlohmann_json::nlohmann_json)
install(TARGETS opscope-hdf5 DESTINATION bin)
add_dependencies(opscope_format_keras opscope-hdf5)
