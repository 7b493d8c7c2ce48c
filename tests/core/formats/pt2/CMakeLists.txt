opscope_test(pt2 opscope_runner)
