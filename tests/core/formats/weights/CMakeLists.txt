opscope_test(weights opscope_runner nlohmann_json::nlohmann_json)
add_dependencies(weights_test opscope)
