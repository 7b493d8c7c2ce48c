opscope_library(format_pt2 FOLDERS rules
  PUBLIC opscope_lowering PRIVATE opscope_format_torch_save nlohmann_json::nlohmann_json)
