opscope_library(analysis PUBLIC opscope_runner)
