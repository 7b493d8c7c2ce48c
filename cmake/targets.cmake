# Settings and helpers that every target shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE)
  # With paths relative to the checkout, every clone shares one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fmacro-prefix-map=${CMAKE_SOURCE_DIR}/=>) # For assert's __FILE__.
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold HAVE_MOLD)
if(HAVE_MOLD)
  add_link_options($<$<LINK_LANGUAGE:CXX>:-fuse-ld=mold>)
endif()
add_link_options(LINKER:--as-needed)

add_library(opscope_warnings INTERFACE)
set(warnings -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${OPSCOPE_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC's optimiser raises these inside correct uses of std::string, std::optional and std::vector.
  list(APPEND warnings -Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds -Wno-stringop-overflow
                       -Wno-stringop-overread -Wno-free-nonheap-object -Wno-nonnull -Wno-dangling-reference)
  # A file whose flags do not suit a precompiled header is compiled without it. ccache needs the second option.
  list(APPEND warnings -Wno-error=invalid-pch -fpch-preprocess)
  # This one takes the files of a unit for headers.
  list(APPEND warnings -Wno-subobject-linkage)
endif()
target_compile_options(opscope_warnings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")

# opscope_library(NAME [HOT] [FOLDERS ...] [PUBLIC ...] [PRIVATE ...])
# A static library opscope_NAME of the .cpp files in the current folder and in FOLDERS below it. Each folder is
# compiled as one unit, since its files parse and instantiate the same headers. Only a HOT library, in which large
# models spend their time, is worth optimising fully.
function(opscope_library name)
  cmake_parse_arguments(ARG "HOT" "" "FOLDERS;PUBLIC;PRIVATE" ${ARGN})
  add_library(opscope_${name} STATIC)
  foreach(folder . ${ARG_FOLDERS})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    string(MAKE_C_IDENTIFIER ${name}/${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    target_sources(opscope_${name} PRIVATE ${sources})
  endforeach()
  set_target_properties(opscope_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_link_libraries(opscope_${name} PUBLIC ${ARG_PUBLIC} PRIVATE opscope_warnings ${ARG_PRIVATE})
  if(NOT ARG_HOT AND CMAKE_CXX_FLAGS_RELEASE MATCHES -O2)
    target_compile_options(opscope_${name} PRIVATE -O1)
  endif()
endfunction()

# Adds each folder below the current one that has a CMakeLists.txt.
function(opscope_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# opscope_test(NAME LIBRARIES...)
# A GoogleTest program NAME_test of the .cpp files in the current folder.
function(opscope_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE opscope_warnings opscope_test_support GTest::gmock_main ${ARGN})
  target_compile_options(${name}_test PRIVATE -fPIC)
  set_target_properties(${name}_test PROPERTIES POSITION_INDEPENDENT_CODE OFF UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_precompile_headers(${name}_test REUSE_FROM opscope_test_headers)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900
    ENVIRONMENT "QT_QPA_PLATFORM=offscreen;XDG_CONFIG_HOME=${CMAKE_CURRENT_BINARY_DIR}/config")
endfunction()

# For sources that walk whole tensors, so that they are vectorised whatever the build type. No option here changes a
# computed value: they only say that nobody reads errno or the floating-point exception flags.
set(opscope_kernel_options -O3 -U_GLIBCXX_ASSERTIONS -fopenmp-simd -fno-math-errno -fno-trapping-math)
if(OPSCOPE_SANITIZE)
  # Checked loops do not vectorise, and a fuzzer learns nothing from the comparison that ends one.
  set(opscope_kernel_options -O1 -fopenmp-simd -Wno-pass-failed)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND OPSCOPE_SANITIZE MATCHES address)
    list(APPEND opscope_kernel_options -fno-sanitize-coverage=trace-cmp)
  endif()
endif()

# opscope_kernels(FILES...): such sources of a library that has others too. Each is a unit of its own.
function(opscope_kernels)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "${opscope_kernel_options}")
endfunction()
