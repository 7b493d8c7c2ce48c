opscope_test(mindir opscope_analysis)
