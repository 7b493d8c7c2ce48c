opscope_test(export nlohmann_json::nlohmann_json)
add_dependencies(export_test opscope)
