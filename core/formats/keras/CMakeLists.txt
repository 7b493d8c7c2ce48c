opscope_library(format_keras FOLDERS rules PUBLIC opscope_lowering PRIVATE nlohmann_json::nlohmann_json)
