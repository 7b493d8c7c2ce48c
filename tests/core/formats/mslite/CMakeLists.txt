opscope_test(mslite opscope_analysis)
