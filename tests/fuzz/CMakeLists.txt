file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_library(opscope_fuzz_targets STATIC ${targets})
target_link_libraries(opscope_fuzz_targets
  PUBLIC opscope_analysis opscope_protobuf_wire opscope_test_support PRIVATE opscope_warnings)

opscope_test(fuzz opscope_fuzz_targets)

add_executable(fuzz_seeds programs/seeds.cpp programs/program_pieces.cpp programs/keras_pieces.cpp)
target_link_libraries(fuzz_seeds PRIVATE opscope_warnings opscope_fuzz_targets nlohmann_json::nlohmann_json)

add_executable(fuzz_sweep programs/sweep.cpp programs/small_memory.cpp)
target_link_libraries(fuzz_sweep PRIVATE opscope_warnings opscope_fuzz_targets)


# Declared in every build, so that it is linted and cannot rot.
add_library(fuzzer_entry OBJECT programs/fuzzer.cpp programs/mutations.cpp programs/small_memory.cpp)
target_link_libraries(fuzzer_entry PUBLIC opscope_fuzz_targets PRIVATE opscope_warnings)
if(OPSCOPE_FUZZERS)
  target_compile_options(fuzzer_entry PRIVATE -fno-sanitize=fuzzer-no-link)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  set_target_properties(fuzz_seeds fuzz_sweep fuzzer_entry PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
