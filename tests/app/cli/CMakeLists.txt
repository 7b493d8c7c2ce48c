opscope_test(cli nlohmann_json::nlohmann_json)
add_dependencies(cli_test opscope)
