opscope_library(model PUBLIC opscope_tensor nlohmann_json::nlohmann_json)
