opscope_test(modules nlohmann_json::nlohmann_json)
add_dependencies(modules_test opscope)
