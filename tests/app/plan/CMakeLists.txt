opscope_test(plan nlohmann_json::nlohmann_json)
add_dependencies(plan_test opscope)
