opscope_test(repair opscope_analysis nlohmann_json::nlohmann_json)
add_dependencies(repair_test opscope)
