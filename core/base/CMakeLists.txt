find_package(Iconv REQUIRED)
find_package(ZLIB REQUIRED)
opscope_library(base HOT PUBLIC fmt::fmt Threads::Threads
  PRIVATE Iconv::Iconv OpenMP::OpenMP_CXX ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(opscope_base PUBLIC ${CMAKE_SOURCE_DIR}/core)
if(fmt_VERSION VERSION_GREATER_EQUAL 11)
  # Up to fmt 10, core.h declares fmt::format and compiles much faster than format.h. Later it does so on request.
  target_compile_definitions(opscope_base PUBLIC FMT_DEPRECATED_HEAVY_CORE)
endif()
