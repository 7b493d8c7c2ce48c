find_package(Snappy REQUIRED)
opscope_library(format_tensorflow FOLDERS rules state
  PUBLIC opscope_lowering opscope_revision
  PRIVATE opscope_protobuf_wire nlohmann_json::nlohmann_json Snappy::snappy)
opscope_text_schema(opscope_format_tensorflow tensorflow)
