opscope_test(mslite opscope_runner)
