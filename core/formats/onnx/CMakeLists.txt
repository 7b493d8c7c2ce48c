opscope_library(format_onnx FOLDERS ml ort rules PUBLIC opscope_lowering opscope_revision opscope_protobuf_wire
  PRIVATE opscope_flatbuffer)
