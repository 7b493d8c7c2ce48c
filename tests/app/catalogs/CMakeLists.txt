opscope_test(catalogs opscope_runner)
add_dependencies(catalogs_test opscope)
