find_package(Protobuf REQUIRED)
opscope_library(protobuf_wire PUBLIC opscope_base PRIVATE protobuf::libprotobuf)

# opscope_text_schema(TARGET NAME)
# Compiles NAME.proto of the current folder into the descriptor that wire::encodeText loads.
function(opscope_text_schema target name)
  set(descriptor ${CMAKE_BINARY_DIR}/share/opscope/${name}.desc)
  add_custom_command(OUTPUT ${descriptor} DEPENDS ${name}.proto
    COMMAND ${Protobuf_PROTOC_EXECUTABLE} -I ${CMAKE_CURRENT_SOURCE_DIR} -o ${descriptor} ${name}.proto)
  target_sources(${target} PRIVATE ${descriptor})
  install(FILES ${descriptor} DESTINATION share/opscope)
endfunction()
