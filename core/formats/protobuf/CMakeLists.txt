# Debian has no CMake package for protobuf, and CMake's own module does not know that version 22 began to need Abseil.
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET protobuf)
find_program(PROTOC protoc REQUIRED)
opscope_library(protobuf_wire HOT PUBLIC opscope_base PRIVATE PkgConfig::protobuf)

# opscope_text_schema(TARGET NAME)
# Compiles NAME.proto of the current folder into the descriptor that wire::encodeText loads.
function(opscope_text_schema target name)
  set(descriptor ${CMAKE_BINARY_DIR}/share/opscope/${name}.desc)
  add_custom_command(OUTPUT ${descriptor} DEPENDS ${name}.proto
    COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} -o ${descriptor} ${name}.proto)
  target_sources(${target} PRIVATE ${descriptor})
  install(FILES ${descriptor} DESTINATION share/opscope)
endfunction()
