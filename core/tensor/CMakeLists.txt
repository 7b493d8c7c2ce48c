pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
opscope_library(tensor HOT PUBLIC opscope_base)
opscope_kernels(convert.cpp half_floats.cpp quantization.cpp search.cpp statistics.cpp)
target_link_libraries(opscope_tensor PRIVATE PkgConfig::libzip)
