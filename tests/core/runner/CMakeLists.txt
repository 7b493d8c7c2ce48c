opscope_test(runner opscope_runner)
