opscope_library(test_support PUBLIC opscope_flatbuffer opscope_protobuf_wire GTest::gmock)
target_include_directories(opscope_test_support PUBLIC ${CMAKE_SOURCE_DIR}/tests)
file(CREATE_LINK ${CMAKE_SOURCE_DIR}/tests ${CMAKE_BINARY_DIR}/test-sources SYMBOLIC)
