opscope_test(gguf opscope_runner nlohmann_json::nlohmann_json)
add_dependencies(gguf_test opscope)
